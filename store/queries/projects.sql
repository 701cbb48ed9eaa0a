-- name: GetProject :one
SELECT * FROM projects WHERE org = $1 AND name = $2;

-- name: LockProject :one
SELECT * FROM projects WHERE id = $1 FOR NO KEY UPDATE;

-- name: ListProjects :many
SELECT * FROM projects
WHERE org = @org AND name > @after
  AND (@whole_org::boolean OR name = ANY (@visible::text[]))
  AND (@include_archived::boolean OR archived_at IS NULL)
ORDER BY name LIMIT @page_size;

-- name: SaveProject :one
INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, approvals, proposal_ttl_seconds,
                      compose_name, local_images, allowed_refs, commit_signers)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
ON CONFLICT (org, name) DO UPDATE SET
    pool = $3, repository = $4, path = $5, ref = $6, pin = $7, stateful = $8, placement = $9, vars = $10,
    approvals = $11, proposal_ttl_seconds = $12, compose_name = $13, local_images = $14, allowed_refs = $15, commit_signers = $16
RETURNING *;

-- name: SetArchived :one
UPDATE projects SET archived_at = CASE WHEN @archived::boolean THEN now() END WHERE id = @id RETURNING *;

-- name: AdvanceProject :one
UPDATE projects SET generation = generation + 1, base_sequence = base_sequence + 1,
    base_proposal_id = $2, carried_vars = $3, carried_placement = $4
WHERE id = $1 RETURNING generation;

-- name: NextGeneration :one
UPDATE projects SET generation = generation + 1 WHERE id = $1 RETURNING generation;

-- name: ListInstances :many
SELECT nodes.name AS node, runs.node_id, runs.action, runs.effect, runs.state, runs.dry_run,
       (runs.reported IS NOT DISTINCT FROM 'succeeded' AND NOT runs.dry_run)::boolean AS reached,
       proposals.id AS proposal_id, proposals.digest, proposals.commit
FROM desired_state
JOIN runs ON runs.id = desired_state.run_id
JOIN nodes ON nodes.id = runs.node_id
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = rollouts.proposal_id
WHERE desired_state.project_id = $1 AND nodes.removed_at IS NULL ORDER BY nodes.name;

-- name: NodesThatMayRun :many
-- Every node that has begun, or may yet begin, an apply with no successful stop after it.
SELECT runs.node_id FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id JOIN nodes ON nodes.id = runs.node_id
WHERE rollouts.project_id = $1 AND nodes.removed_at IS NULL AND runs.state <> 'skipped' AND NOT runs.dry_run
GROUP BY runs.node_id
HAVING max(rollouts.generation) FILTER (WHERE runs.action = 'apply')
     > coalesce(max(rollouts.generation) FILTER (WHERE runs.action = 'stop' AND runs.reported = 'succeeded'), 0);

-- name: HomeNodes :many
-- Where the app has run well, from the last rollout that succeeded on. A failed move leaves its home as it was.
SELECT DISTINCT runs.node_id FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE rollouts.project_id = $1 AND runs.action = 'apply' AND runs.reported = 'succeeded' AND NOT runs.dry_run
  AND rollouts.generation >= coalesce((
      SELECT max(good.generation) FROM rollouts good
      WHERE good.project_id = $1 AND good.state = 'succeeded' AND NOT good.dry_run
        AND EXISTS (SELECT FROM runs WHERE runs.rollout_id = good.id AND runs.action = 'apply')), 0);

-- name: ListCredentials :many
SELECT * FROM credentials WHERE project_id = $1 ORDER BY kind, host;

-- name: PutCredential :exec
INSERT INTO credentials (project_id, kind, host, description, sealed) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (project_id, kind, host) DO UPDATE SET description = $4, sealed = $5;

-- name: DeleteCredential :execrows
DELETE FROM credentials WHERE project_id = $1 AND kind = $2 AND host = $3;
