-- name: CreateRollout :one
INSERT INTO rollouts (proposal_id, project_id, cause, term, generation, pace, is_operation, scheduled, started_by, state)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'running') RETURNING *;

-- name: ProposalRollouts :many
-- Oldest first: every try, every rollback with what failed just before it, and the latest few of the rest.
SELECT * FROM rollouts WHERE rollouts.proposal_id = ANY (@proposal_ids::text[])
  AND (cause NOT IN ('repair', 'catch_up') OR id IN (
      SELECT others.id FROM rollouts others
      WHERE others.proposal_id = rollouts.proposal_id AND others.cause IN ('repair', 'catch_up') ORDER BY others.id DESC LIMIT @others::integer)
      OR (state = 'failed' AND 'rollback' = (
          SELECT later.cause FROM rollouts later WHERE later.proposal_id = rollouts.proposal_id AND later.id > rollouts.id ORDER BY later.id LIMIT 1)))
ORDER BY id;

-- name: ListRollouts :many
SELECT sqlc.embed(rollouts), sqlc.embed(proposals), sqlc.embed(projects),
       (rollouts.cause = 'rollback' OR (rollouts.cause = 'catch_up' AND NOT proposals.in_doubt AND (proposals.succeeded_at IS NULL OR proposals.succeeded_at > rollouts.started_at
           OR EXISTS (SELECT FROM runs WHERE runs.rollout_id = rollouts.id AND runs.proposal_id <> proposals.id))
           -- A train can fail a member after nodes have caught up with its success.
           AND (proposals.train_id IS NULL OR EXISTS (
               SELECT FROM rollouts back WHERE back.proposal_id = proposals.id AND back.cause = 'rollback' AND back.id < rollouts.id))))::boolean AS undoes
FROM rollouts JOIN proposals ON proposals.id = rollouts.proposal_id JOIN projects ON projects.id = rollouts.project_id
WHERE projects.org = @org AND (@project::text = '' OR projects.name = @project)
  AND (@whole_org::boolean OR projects.name = ANY (@visible::text[]))
  AND rollouts.scheduled = @scheduled AND (@before::bigint = 0 OR rollouts.id < @before)
ORDER BY rollouts.id DESC LIMIT @page_size;

-- name: ActiveRollout :one
-- It leaves out a runbook or a restart, which may be active beside it.
SELECT * FROM rollouts WHERE project_id = $1 AND state IN ('running', 'paused') AND NOT is_operation;

-- name: HasUnendedRollout :one
SELECT EXISTS (SELECT FROM rollouts WHERE project_id = $1 AND ended_at IS NULL);

-- name: UnendedRollouts :many
-- With enough to tell, without reading all their runs, whether there is anything to decide.
SELECT sqlc.embed(rollouts),
       EXISTS (SELECT FROM runs WHERE rollout_id = rollouts.id AND runs.ended_at IS NULL AND due_at IS NOT NULL AND NOT offline) AS busy,
       (SELECT count(*) FROM runs WHERE rollout_id = rollouts.id AND runs.state IN ('failed', 'canceled', 'lost', 'skipped')) AS troubled
FROM rollouts WHERE rollouts.ended_at IS NULL AND (@all_rollouts::boolean OR rollouts.id = ANY (@ids::bigint[])) ORDER BY id;

-- name: GetRollout :one
SELECT * FROM rollouts WHERE id = $1 AND proposal_id = $2;

-- name: ProposalUnendedRollouts :many
SELECT * FROM rollouts WHERE proposal_id = $1 AND ended_at IS NULL ORDER BY id;

-- name: LockRollout :one
SELECT * FROM rollouts WHERE id = $1 FOR NO KEY UPDATE;

-- name: LockUnendedRollouts :many
SELECT * FROM rollouts WHERE proposal_id = $1 AND ended_at IS NULL ORDER BY id FOR NO KEY UPDATE;

-- name: SaveRollout :exec
UPDATE rollouts SET state = $2, detail = $3, kill = $4, term = $5, canary_passed = $6, accepted_broken = $7, accepted_behind = $8
WHERE id = $1 AND ended_at IS NULL;

-- name: EndRollout :one
UPDATE rollouts SET state = $2, detail = $3, ended_at = clock_timestamp(),
    dry_runs = (SELECT count(*) FROM runs WHERE runs.rollout_id = $1 AND runs.dry_run),
    forgotten_runs = (SELECT count(*) FROM runs WHERE runs.rollout_id = $1 AND runs.forgotten),
    dry_run = coalesce((SELECT bool_and(runs.dry_run OR runs.action = 'check') FROM runs WHERE runs.rollout_id = $1), false)
WHERE rollouts.id = $1 AND rollouts.ended_at IS NULL RETURNING *;
