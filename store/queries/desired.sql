-- name: SetDesiredState :exec
WITH advanced AS (
    UPDATE runs SET replaced_id = (SELECT run_id FROM desired_state WHERE project_id = @project_id AND desired_state.node_id = runs.node_id)
    WHERE id = ANY (@ids::text[]) AND action IN ('apply', 'stop') RETURNING node_id, id
)
INSERT INTO desired_state (project_id, node_id, run_id) SELECT @project_id, node_id, id FROM advanced
ON CONFLICT (project_id, node_id) DO UPDATE SET run_id = excluded.run_id;

-- name: RestoreUntouched :exec
-- Takes desired state back on the nodes that the rollout did not get to change.
WITH spared AS (
    SELECT id, replaced_id FROM runs WHERE rollout_id = $1 AND (state = 'skipped' OR dry_run OR (untouched AND state <> 'succeeded'))
), restored AS (
    UPDATE desired_state SET run_id = spared.replaced_id FROM spared WHERE run_id = spared.id AND spared.replaced_id IS NOT NULL
)
DELETE FROM desired_state USING spared WHERE run_id = spared.id AND spared.replaced_id IS NULL;

-- name: RestoreOwed :exec
-- A node that has gone back is owed again the catch-up that it was owed before.
UPDATE desired_state SET run_id = owed.run_id FROM (
    SELECT DISTINCT ON (back.id) back.id AS back_id, turns.run_id, turns.state
    FROM runs back JOIN rollouts ON rollouts.id = back.rollout_id
    JOIN turns ON turns.node_id = back.node_id AND turns.project_id = rollouts.project_id
    WHERE back.rollout_id = $1 AND back.state = 'succeeded' ORDER BY back.id, turns.closed_at DESC, turns.generation DESC
) owed WHERE desired_state.run_id = owed.back_id AND owed.state = 'skipped';

-- name: RunsToUndo :many
-- The desired runs from a generation on, in the order of their waves.
SELECT runs.* FROM desired_state JOIN runs ON runs.id = desired_state.run_id JOIN rollouts ON rollouts.id = runs.rollout_id JOIN nodes ON nodes.id = runs.node_id
WHERE desired_state.project_id = $1 AND rollouts.generation >= $2 AND rollouts.cause <> 'rollback'
  AND runs.started_at IS NOT NULL AND NOT runs.dry_run AND (runs.state = 'succeeded' OR NOT runs.untouched)
ORDER BY rollouts.generation, runs.wave, nodes.name;

-- name: RanBefore :many
-- What each node last ran well, before a generation, and had not lost since.
SELECT DISTINCT ON (runs.node_id) runs.* FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE rollouts.project_id = $1 AND NOT rollouts.is_operation AND rollouts.generation < $2 AND runs.reported = 'succeeded' AND NOT runs.dry_run AND runs.action IN ('apply', 'stop')
  AND NOT runs.reverted
  -- What a recovery took on a node's word may never have passed the gate.
  AND (SELECT state FROM proposals WHERE proposals.id = runs.proposal_id) = 'dispatched'
ORDER BY runs.node_id, rollouts.generation DESC;

-- name: RanSince :many
-- What each node last ran well, from a generation on.
SELECT DISTINCT ON (runs.node_id) runs.* FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE rollouts.project_id = $1 AND NOT rollouts.is_operation AND rollouts.generation >= $2
  AND runs.reported = 'succeeded' AND NOT runs.dry_run AND runs.action IN ('apply', 'stop')
ORDER BY runs.node_id, rollouts.generation DESC;

-- name: ProposalRuns :many
SELECT runs.* FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE rollouts.proposal_id = $1 AND rollouts.cause IN ('dispatch', 'retry', 'catch_up') ORDER BY rollouts.generation;

-- name: MayNeedUpkeep :one
-- Mostly nothing does, and UnsettledRuns takes far longer to plan than this to run.
SELECT EXISTS (SELECT FROM runs JOIN desired_state ON desired_state.run_id = runs.id
               WHERE runs.state = 'skipped' OR runs.drift <> '{}' OR runs.reverted) AS unsettled,
       EXISTS (SELECT FROM proposals WHERE follows) AS followed;

-- name: UnsettledRuns :many
-- The facts for rollout.Backlog: desired runs that were skipped, were reverted, or have drift that their project repairs.
-- It leaves out what can be many and is never owed: nodes that are gone, and projects that are archived or busy.
SELECT sqlc.embed(runs), projects.id AS project_id, projects.in_doubt, projects.drift, now()::timestamptz AS now,
       rollouts.proposal_id AS rollout_proposal_id, rollouts.cause AS rollout_cause, rollouts.state AS rollout_state,
       carried.state AS carried_state, carried.closed_at AS carried_closed_at, carried.partial AS carried_partial,
       carried.succeeded_at AS carried_succeeded_at,
       nodes.cordoned, nodes.linked_at, nodes.hold, (nodes.pool <> projects.pool)::boolean AS other_pool,
       -- The stages of its proposal's train that this node has yet to catch up with, as in StagesOwed.
       own.stage, (own.succeeded_at IS NOT NULL)::boolean AS own_succeeded,
       (CASE WHEN own.train_id IS NULL THEN '{}' ELSE array(
           SELECT other.stage FROM proposals other
           JOIN desired_state its ON its.project_id = other.project_id AND its.node_id = runs.node_id
           JOIN runs owed ON owed.id = its.run_id JOIN rollouts origin ON origin.id = owed.rollout_id
           WHERE other.train_id = own.train_id AND origin.proposal_id = other.id AND (owed.action = 'apply' OR owed.undo)
             AND (owed.reported IS DISTINCT FROM 'succeeded' OR owed.reverted
                  OR (origin.cause = 'rollback' AND other.succeeded_at IS NOT NULL))) END)::integer[] AS stages_owed,
       coalesce(report.phase::text, '')::text AS report_phase,
       coalesce(report.installed_at, 'epoch')::timestamptz AS report_installed_at,
       coalesce(report.dispatched_at, 'epoch')::timestamptz AS report_dispatched_at,
       coalesce(report.unknown_digest, false)::boolean AS unknown_digest,
       coalesce(report.unknown_generation, false)::boolean AS unknown_generation
FROM runs
JOIN desired_state ON desired_state.run_id = runs.id
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN projects ON projects.id = desired_state.project_id
JOIN nodes ON nodes.id = runs.node_id
JOIN proposals carried ON carried.id = runs.proposal_id
JOIN proposals own ON own.id = rollouts.proposal_id
LEFT JOIN LATERAL (
    SELECT phase, installed_at, dispatched_at, unknown_digest, unknown_generation FROM installs
    WHERE installs.project_id = projects.id AND installs.node_id = nodes.id AND installs.project = projects.original_name LIMIT 1
) report ON true
WHERE (runs.state = 'skipped' OR runs.drift <> '{}' OR runs.reverted)
  AND (runs.state = 'skipped' OR runs.reverted OR projects.drift = 'repair')
  AND (@project_id::bigint = 0 OR projects.id = @project_id)
  AND projects.archived_at IS NULL AND nodes.removed_at IS NULL AND NOT nodes.unreachable AND NOT nodes.exited
  AND NOT EXISTS (SELECT FROM rollouts active WHERE active.project_id = projects.id AND active.state IN ('running', 'paused'))
ORDER BY projects.id, nodes.name;

-- name: StagesOwed :many
-- The facts for rollout.Turnstile: for rollouts of trains' members, each other stage that a node has yet to catch up with.
-- A node whose catch-up has failed and been rolled back still owes it.
SELECT rollouts.id AS rollout_id, rollouts.cause, own.stage, (own.succeeded_at IS NOT NULL)::boolean AS own_succeeded,
       its.node_id, other.stage AS stage_owed
FROM rollouts JOIN proposals own ON own.id = rollouts.proposal_id
JOIN proposals other ON other.train_id = own.train_id AND other.stage <> own.stage
JOIN desired_state its ON its.project_id = other.project_id
JOIN runs owed ON owed.id = its.run_id JOIN rollouts origin ON origin.id = owed.rollout_id
WHERE rollouts.id = ANY (@rollouts::bigint[]) AND origin.proposal_id = other.id AND (owed.action = 'apply' OR owed.undo)
  AND (owed.reported IS DISTINCT FROM 'succeeded' OR owed.reverted OR (origin.cause = 'rollback' AND other.succeeded_at IS NOT NULL));

-- name: UpkeepFailures :many
-- When a catch-up or a repair of each project last ended on each node without success. The project is zero for other runs.
-- It reads a node's runs once, however many projects the node has.
SELECT nodes.id AS node_id, failed.project_id::bigint, failed.ended_at::timestamptz FROM nodes, LATERAL (
    SELECT coalesce((SELECT again.project_id FROM rollouts again WHERE again.id = tried.rollout_id AND again.cause IN ('repair', 'catch_up')), 0) AS project_id,
           coalesce(max(tried.ended_at), 'epoch') AS ended_at
    FROM runs tried
    WHERE tried.node_id = nodes.id AND tried.action IN ('apply', 'stop') AND tried.state <> 'succeeded' AND tried.due_at > nodes.hold_told_at
    GROUP BY 1
) failed
WHERE nodes.id = ANY (@nodes::text[]);

-- name: UnmetOutcomes :many
-- The facts for rollout.OthersOf: the desired runs that have not taken effect, each sort once for a project.
SELECT DISTINCT desired_state.project_id, rollouts.cause, runs.action, runs.untouched, runs.dry_run,
       (runs.started_at IS NOT NULL)::boolean AS started, (runs.ended_at IS NOT NULL)::boolean AS ended,
       (runs.reported IS NOT DISTINCT FROM 'succeeded')::boolean AS succeeded,
       (nodes.removed_at IS NOT NULL)::boolean AS removed, nodes.unreachable, nodes.cordoned
FROM desired_state
JOIN runs ON runs.id = desired_state.run_id
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN nodes ON nodes.id = desired_state.node_id
WHERE desired_state.project_id = ANY (@project_ids::bigint[]) AND (runs.reported IS DISTINCT FROM 'succeeded' OR runs.dry_run);

-- name: LastSuccesses :many
-- The facts for rollout.LastSuccess: a row for each sort of later run, or one with none.
-- Mostly the last success is the base, and then no node is read.
SELECT projects.id AS project_id, good.id AS proposal_id, (projects.base_proposal_id IS NOT DISTINCT FROM good.id)::boolean AS is_base,
       coalesce(later.action::text, '')::text AS later_action, coalesce(later.kind::text, '')::text AS later_kind
FROM last_successes
JOIN projects ON projects.id = last_successes.project_id
JOIN proposals good ON good.id = last_successes.proposal_id
LEFT JOIN LATERAL (
    SELECT DISTINCT runs.action, carried.kind
    FROM desired_state JOIN runs ON runs.id = desired_state.run_id JOIN proposals carried ON carried.id = runs.proposal_id
    WHERE projects.base_proposal_id IS DISTINCT FROM good.id AND desired_state.project_id = projects.id AND carried.closed_at > good.closed_at
) later ON true
WHERE last_successes.project_id = ANY (@project_ids::bigint[]);

-- name: FollowingSuccesses :many
-- The last successes that follow their placement. As UnsettledRuns does, it leaves out projects that are archived or busy.
SELECT projects.id AS project_id, proposals.id AS proposal_id, projects.in_doubt
FROM last_successes JOIN projects ON projects.id = last_successes.project_id JOIN proposals ON proposals.id = last_successes.proposal_id
WHERE proposals.follows AND projects.archived_at IS NULL AND (@project_id::bigint = 0 OR projects.id = @project_id)
  AND NOT EXISTS (SELECT FROM rollouts active WHERE active.project_id = projects.id AND active.state IN ('running', 'paused'));

-- name: TroubledAttempts :many
-- The facts for rollout.FailedNodes. Of a node's attempts that went alike, it gives the last.
SELECT runs.node_id, runs.action, runs.state, rollouts.cause, rollouts.state AS rollout_state, (runs.due_at IS NOT NULL)::boolean AS was_due,
       coalesce(max(runs.ended_at), 'epoch')::timestamptz AS ended_at, now()::timestamptz AS now
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE rollouts.proposal_id = $1 AND (runs.state IN ('failed', 'canceled', 'lost', 'skipped') OR rollouts.state = 'canceled')
GROUP BY runs.node_id, runs.action, runs.state, rollouts.cause, rollouts.state, runs.due_at IS NOT NULL;

-- name: NoteDrift :execrows
UPDATE runs SET drift = @drift WHERE id = @id AND node_id = @node_id AND reported = 'succeeded' AND drift <> @drift;
