-- name: PutSavedPlan :exec
INSERT INTO saved_plans (run_id, plan) VALUES ($1, $2);

-- name: DueSavedPlans :many
SELECT saved_plans.run_id, saved_plans.plan, runs.proposal_id, rollouts.state, nodes.name AS node
FROM saved_plans JOIN runs ON runs.id = saved_plans.run_id JOIN rollouts ON rollouts.id = runs.rollout_id JOIN nodes ON nodes.id = runs.node_id
WHERE sequel_id IS NULL AND saved_plans.reason = '' AND rollouts.ended_at IS NOT NULL ORDER BY rollouts.id;

-- name: LockSavedPlan :one
SELECT (sequel_id IS NOT NULL OR reason <> '')::boolean AS settled FROM saved_plans WHERE run_id = $1 FOR NO KEY UPDATE;

-- name: SettleSavedPlan :exec
UPDATE saved_plans SET sequel_id = $2, reason = $3, detail = $4 WHERE run_id = $1 AND sequel_id IS NULL;

-- name: LatestSavedPlan :one
SELECT sequel_id, saved_plans.reason, saved_plans.detail
FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id JOIN saved_plans ON saved_plans.run_id = runs.id
WHERE rollouts.proposal_id = $1 ORDER BY rollouts.id DESC LIMIT 1;

-- name: PlanningProposal :one
-- The proposal whose job saved the plan that this one applies.
SELECT runs.proposal_id FROM saved_plans JOIN runs ON runs.id = saved_plans.run_id WHERE saved_plans.sequel_id = $1;

-- name: LastAppliedPlan :one
SELECT proposals.* FROM rollouts JOIN saved_plans ON saved_plans.sequel_id = rollouts.proposal_id JOIN proposals ON proposals.id = rollouts.proposal_id
WHERE rollouts.project_id = $1 AND NOT rollouts.is_operation AND rollouts.state = 'succeeded' AND NOT rollouts.dry_run ORDER BY rollouts.generation DESC LIMIT 1;
