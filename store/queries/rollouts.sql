-- name: CreateRollout :one
INSERT INTO rollouts (proposal_id, project_id, term, generation, timeout_seconds, state)
VALUES ($1, $2, $3, $4, $5, 'running') RETURNING *;

-- name: ProposalRollouts :many
SELECT * FROM rollouts WHERE proposal_id = ANY (@proposal_ids::text[]);

-- name: ActiveRollout :one
SELECT * FROM rollouts WHERE project_id = $1 AND ended_at IS NULL;

-- name: ActiveRollouts :many
SELECT * FROM rollouts WHERE ended_at IS NULL ORDER BY id;

-- name: LockRollout :one
SELECT * FROM rollouts WHERE id = $1 FOR NO KEY UPDATE;

-- name: RequestCancel :execrows
UPDATE rollouts SET state = 'canceling', kill = @kill
WHERE proposal_id = @proposal_id AND (state = 'running' OR (state = 'canceling' AND @kill AND NOT kill));

-- name: EndRollout :exec
UPDATE rollouts SET state = $2, detail = $3, ended_at = clock_timestamp(),
    dry_runs = (SELECT count(*) FROM runs WHERE runs.rollout_id = $1 AND runs.dry_run),
    dry_run = coalesce((SELECT bool_and(runs.dry_run OR runs.action = 'check') FROM runs WHERE runs.rollout_id = $1), false)
WHERE rollouts.id = $1 AND rollouts.ended_at IS NULL;
