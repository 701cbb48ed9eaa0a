-- name: GetProject :one
-- By its name, or by one that it had.
SELECT * FROM projects WHERE org = $1 AND (name = $2 OR (former_names <> '{}' AND $2 = ANY (former_names)));

-- name: LockProject :one
SELECT * FROM projects WHERE id = $1 FOR NO KEY UPDATE;

-- name: ListProjects :many
SELECT * FROM projects
WHERE org = @org AND name > @after
  AND (@whole_org::boolean OR name = ANY (@visible::text[]))
  AND (@include_archived::boolean OR archived_at IS NULL)
ORDER BY name LIMIT @page_size;

-- name: SaveProject :one
INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, policy, proposal_ttl_seconds,
                      compose_name, local_images, allowed_refs, commit_signers, drift, poll_seconds,
                      forge_kind, forge_api, forge_repository, app, environment, look_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23,
        CASE WHEN $18::bigint > 0 THEN now() END)
ON CONFLICT (org, name) DO UPDATE SET
    pool = $3, repository = $4, path = $5, ref = $6, pin = $7, stateful = $8, placement = $9, vars = $10,
    policy = $11, proposal_ttl_seconds = $12, compose_name = $13, local_images = $14, allowed_refs = $15, commit_signers = $16,
    drift = $17, poll_seconds = $18, forge_kind = $19, forge_api = $20, forge_repository = $21,
    app = $22, environment = $23, look_at = excluded.look_at, look_error = ''
RETURNING *;

-- name: SetWebhookSecret :exec
UPDATE projects SET webhook_secret = $2 WHERE id = $1;

-- name: LookSoon :exec
UPDATE projects SET look_at = now() WHERE id = $1;

-- name: DueLooks :many
SELECT * FROM projects WHERE look_at <= now() AND archived_at IS NULL ORDER BY look_at;

-- name: EndLook :exec
-- A look stays due until it ends, so one that is cut short is made again. A push during it has moved look_at, which then stays.
UPDATE projects SET look_error = @look_error, look_at = CASE
    WHEN look_at IS DISTINCT FROM sqlc.narg(was_due) THEN look_at
    WHEN poll_seconds > 0 THEN now() + make_interval(secs => poll_seconds)
    WHEN @again::boolean THEN now() + interval '1 minute' END
WHERE id = @id;

-- name: NoteSeenRelease :exec
UPDATE projects SET seen_release = $2 WHERE id = $1;

-- name: SetArchived :one
UPDATE projects SET archived_at = CASE WHEN @archived::boolean THEN now() END WHERE id = @id RETURNING *;

-- name: MoveBase :exec
-- After a recovery, a first deploy has the floor as the number of its base.
UPDATE projects SET base_proposal_id = $2,
    base_sequence = greatest(base_sequence, CASE WHEN in_doubt THEN (SELECT floor FROM leadership) ELSE 0 END) + 1
WHERE id = $1;

-- name: Carry :exec
UPDATE projects SET carried_vars = $2, carried_placement = $3 WHERE id = $1;

-- name: NextGeneration :one
UPDATE projects SET generation = greatest(generation, (SELECT floor FROM leadership)) + 1 WHERE id = $1 RETURNING generation;

-- name: ListInstances :many
-- The desired state of some projects, on all their nodes or on the one that is named.
SELECT desired_state.project_id, sqlc.embed(node_standings), runs.node_id, runs.action, runs.undo, runs.state,
       runs.dry_run, runs.forgotten, runs.drift, runs.reverted, rollouts.generation,
       (CASE WHEN runs.state = 'skipped' THEN runs.detail ELSE '' END)::text AS why_skipped,
       coalesce(runs.ended_at, runs.due_at, rollouts.started_at)::timestamptz AS since, (runs.ended_at IS NOT NULL)::boolean AS ended,
       (runs.reported IS NOT DISTINCT FROM 'succeeded' AND NOT runs.dry_run)::boolean AS succeeded,
       runs.id AS run_id, runs.untouched, (runs.started_at IS NOT NULL)::boolean AS started,
       rollouts.cause, (rollouts.proposal_id = proposals.id)::boolean AS own_proposal,
       proposals.state AS carried_state, proposals.closed_at AS carried_closed_at, proposals.partial AS carried_partial,
       (proposals.succeeded_at IS NOT NULL)::boolean AS carried_succeeded,
       proposals.id AS proposal_id, proposals.digest, proposals.commit, proposals.version
FROM desired_state
JOIN runs ON runs.id = desired_state.run_id
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN node_standings ON node_standings.id = runs.node_id
JOIN proposals ON proposals.id = runs.proposal_id
WHERE desired_state.project_id = ANY (@project_ids::bigint[]) AND @node_id::text IN ('', desired_state.node_id)
ORDER BY node_standings.name;

-- name: DrainedNodes :many
SELECT name FROM drained_nodes WHERE project_id = $1 ORDER BY name;

-- name: InstalledRevisions :many
-- The revision that each node reports. For one that has reported none that is known, it is the last that it began to install, and has not undone.
SELECT DISTINCT ON (node_id) node_id, digest FROM (
    SELECT footprints.node_id, proposals.digest, false AS reported, applied
    FROM footprints JOIN proposals ON proposals.id = footprints.proposal_id
    WHERE footprints.project_id = $1 AND applied > undone
    UNION ALL
    SELECT installs.node_id, proposals.digest, true, 0
    FROM installs JOIN proposals ON proposals.id = installs.proposal_id WHERE installs.project_id = $1
) installed ORDER BY node_id, reported DESC, applied DESC;

-- name: ReachedEffects :many
-- What the nodes have that report themselves as their desired state asks, with nothing wrong that a deploy might mend.
SELECT runs.node_id, runs.effect FROM desired_state JOIN runs ON runs.id = desired_state.run_id
JOIN installs ON installs.project_id = desired_state.project_id AND installs.node_id = desired_state.node_id
WHERE desired_state.project_id = $1 AND runs.action = 'apply' AND runs.reported = 'succeeded' AND NOT runs.dry_run AND runs.drift = '{}'
  AND NOT (SELECT in_doubt FROM projects WHERE projects.id = $1)
  AND installs.proposal_id = runs.proposal_id AND installs.phase = 'applied' AND NOT installs.unknown_generation
  AND NOT installs.drained AND installs.health <> 'unhealthy' AND coalesce(cardinality(installs.damage), 0) = 0;

-- name: AbandonedNodes :many
SELECT name FROM abandoned_nodes WHERE project_id = $1 ORDER BY name;

-- name: NodesThatMayRun :many
-- Every node that has begun, or may yet begin, an apply with no successful stop or undo after it.
SELECT footprints.node_id FROM footprints JOIN nodes ON nodes.id = footprints.node_id
WHERE footprints.project_id = @project_id AND nodes.removed_at IS NULL
GROUP BY footprints.node_id HAVING max(applied) FILTER (WHERE applied > undone) > max(stopped)
UNION
-- What a restored database has as stopped may have been started since.
SELECT desired_state.node_id FROM desired_state JOIN nodes ON nodes.id = desired_state.node_id
JOIN projects ON projects.id = desired_state.project_id JOIN proposals base ON base.id = projects.base_proposal_id
WHERE projects.id = @project_id AND projects.in_doubt AND base.kind = 'stop' AND nodes.removed_at IS NULL
UNION
SELECT desired_state.node_id FROM desired_state JOIN runs ON runs.id = desired_state.run_id JOIN nodes ON nodes.id = runs.node_id
JOIN proposals ON proposals.id = runs.proposal_id
WHERE desired_state.project_id = @project_id AND nodes.removed_at IS NULL AND runs.action = 'apply' AND runs.state = 'skipped'
  AND proposals.succeeded_at IS NOT NULL;

-- name: HomeNodes :many
-- The nodes of the last apply that succeeded and had something to do,
-- and those where a later one ran well and was not rolled back.
WITH good AS (
    SELECT proposals.id, proposals.closed_at FROM proposals
    WHERE proposals.project_id = @project_id AND kind = 'apply' AND succeeded_at IS NOT NULL
      AND EXISTS (SELECT FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id WHERE rollouts.proposal_id = proposals.id)
    ORDER BY closed_at DESC LIMIT 1
)
SELECT DISTINCT runs.node_id, nodes.name
FROM runs JOIN proposals ON proposals.id = runs.proposal_id JOIN nodes ON nodes.id = runs.node_id
WHERE proposals.project_id = @project_id AND runs.action = 'apply' AND NOT runs.dry_run
  AND (proposals.id IN (SELECT id FROM good)
       OR (runs.reported = 'succeeded' AND proposals.closed_at > coalesce((SELECT closed_at FROM good), '-infinity')
           AND NOT EXISTS (SELECT FROM rollouts WHERE rollouts.proposal_id = proposals.id AND cause = 'rollback')))
ORDER BY nodes.name;

-- name: NodesWithData :many
-- Those where the project has ever run well, other than in a deploy that was rolled back. No stop deletes data.
SELECT runs.node_id, min(rollouts.generation)::bigint AS since
FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id JOIN proposals ON proposals.id = runs.proposal_id
WHERE rollouts.project_id = $1 AND NOT rollouts.is_operation AND runs.action = 'apply' AND runs.reported = 'succeeded' AND NOT runs.dry_run
  AND (proposals.succeeded_at IS NOT NULL
       OR NOT EXISTS (SELECT FROM rollouts back WHERE back.proposal_id = proposals.id AND back.cause = 'rollback'))
GROUP BY runs.node_id;

-- name: VolumeServices :many
-- The services that keep data in an anonymous volume on any of the nodes.
SELECT DISTINCT unnest(volume_services)::text AS service FROM app_reports
WHERE project = @project AND node_id = ANY(@nodes::text[]) ORDER BY service;

-- name: ListCredentials :many
SELECT * FROM credentials WHERE project_id = $1 ORDER BY kind, host;

-- name: PutCredential :exec
INSERT INTO credentials (project_id, kind, host, description, sealed) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (project_id, kind, host) DO UPDATE SET description = $4, sealed = $5;

-- name: DeleteCredential :execrows
DELETE FROM credentials WHERE project_id = $1 AND kind = $2 AND host = $3;
