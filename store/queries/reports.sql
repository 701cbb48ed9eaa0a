-- name: AddNodeReports :exec
INSERT INTO node_reports (node_id) SELECT id FROM unnest(@ids::text[]) AS id ORDER BY id ON CONFLICT DO NOTHING;

-- name: LockNodeReports :many
-- Each node's row stands for all its reports.
SELECT sqlc.embed(node_reports), nodes.org, nodes.pool, nodes.name, nodes.process AS linked_process
FROM node_reports JOIN nodes ON nodes.id = node_reports.node_id
WHERE node_id = ANY (@ids::text[]) ORDER BY node_id FOR UPDATE OF node_reports;

-- name: PutNodeReports :exec
UPDATE node_reports SET (process, sequence, damage, damage_at) = (news.process, news.sequence, coalesce(news.damage, '{}'), news.damage_at),
    incarnation = (SELECT database_incarnation())
FROM jsonb_populate_recordset(NULL::node_reports, @reports::jsonb) news WHERE node_reports.node_id = news.node_id;

-- name: AppReportsOf :many
-- The project is empty for all of a node's.
SELECT sqlc.embed(app_reports)
FROM (SELECT unnest(@nodes::text[]) AS node_id, unnest(@projects::text[]) AS project) wanted
JOIN app_reports ON app_reports.node_id = wanted.node_id AND wanted.project IN ('', app_reports.project);

-- name: PutAppReports :exec
INSERT INTO app_reports SELECT (jsonb_populate_recordset(NULL::app_reports, @reports::jsonb)).*
ON CONFLICT (node_id, project) DO UPDATE
SET (sequence, phase, digest, commit, version, generation, drained, volume_services, drift, drift_checked, health, health_reason,
     damage, installed_at, drained_at, drift_at, health_at, damage_at) =
    (excluded.sequence, excluded.phase, excluded.digest, excluded.commit, excluded.version, excluded.generation, excluded.drained,
     excluded.volume_services, excluded.drift, excluded.drift_checked, excluded.health, excluded.health_reason,
     excluded.damage, excluded.installed_at, excluded.drained_at, excluded.drift_at, excluded.health_at, excluded.damage_at);

-- name: DeleteAppReports :exec
DELETE FROM app_reports WHERE (node_id, project) IN (SELECT unnest(@nodes::text[]), unnest(@projects::text[]));

-- name: LastChanges :many
-- For each project of the nodes, the last run that has changed the app there, or may have.
SELECT DISTINCT ON (runs.node_id, rollouts.project_id)
       runs.id, runs.node_id, runs.action, runs.undo, runs.reverted, runs.drift, rollouts.project_id, rollouts.generation,
       (runs.reported IS NOT DISTINCT FROM 'succeeded')::boolean AS succeeded,
       projects.original_name AS project, proposals.digest, proposals.commit, proposals.version
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id JOIN projects ON projects.id = rollouts.project_id
JOIN proposals ON proposals.id = runs.proposal_id
WHERE runs.node_id = ANY (@nodes::text[]) AND runs.action IN ('apply', 'stop') AND runs.started_at IS NOT NULL
  AND NOT runs.dry_run AND (runs.reported IS NOT DISTINCT FROM 'succeeded' OR NOT runs.untouched)
ORDER BY runs.node_id, rollouts.project_id, rollouts.generation DESC;

-- name: MarkReverted :exec
-- Marks the node's successes after the last apply of the revision that it has, or all of them if that is empty.
WITH successes AS (
    SELECT runs.id, runs.action, rollouts.generation, proposals.digest
    FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id JOIN proposals ON proposals.id = runs.proposal_id
    WHERE runs.node_id = @node_id AND rollouts.project_id = @project_id AND runs.action IN ('apply', 'stop')
      AND runs.reported = 'succeeded' AND NOT runs.dry_run
), kept AS (
    SELECT coalesce(max(generation), 0) AS generation FROM successes WHERE action = 'apply' AND digest = @applied::text
)
UPDATE runs SET reverted = successes.generation > kept.generation FROM successes, kept
WHERE runs.id = successes.id AND successes.generation >= kept.generation;

-- name: ProjectsAskedOf :many
-- Those of the pairs in which the node has a desired state.
SELECT desired_state.node_id, projects.name, projects.original_name
FROM (SELECT unnest(@nodes::text[]) AS node_id, unnest(@projects::text[]) AS project) wanted
JOIN nodes ON nodes.id = wanted.node_id JOIN projects ON projects.org = nodes.org AND projects.original_name = wanted.project
JOIN desired_state ON desired_state.project_id = projects.id AND desired_state.node_id = nodes.id;

-- name: UnmarkReverted :exec
UPDATE runs SET reverted = false WHERE id = $1;

-- name: ListInstalls :many
-- The reports on some projects, from all their nodes or from the one that is named.
SELECT installs.project_id, sqlc.embed(app_reports), sqlc.embed(node_standings),
       coalesce(installs.proposal_id, '')::text AS proposal_id, installs.unknown_digest, installs.unknown_generation
FROM installs
JOIN app_reports ON app_reports.node_id = installs.node_id AND app_reports.project = installs.project
JOIN node_standings ON node_standings.id = installs.node_id
WHERE installs.project_id = ANY (@project_ids::bigint[]) AND @node_id::text IN ('', installs.node_id);

-- name: UnresolvedChanges :many
-- The facts for status.LastSplit, newest first: the changes that some node has taken, and that have ended with neither
-- a success nor a rollback. The conditions are asked once for each proposal that was taken, and not for each node.
WITH taken AS MATERIALIZED (
    SELECT DISTINCT runs.proposal_id
    FROM desired_state JOIN runs ON runs.id = desired_state.run_id JOIN nodes ON nodes.id = runs.node_id
    WHERE desired_state.project_id = ANY (@project_ids::bigint[]) AND runs.reported = 'succeeded' AND NOT runs.dry_run AND NOT runs.undo
      AND nodes.removed_at IS NULL
)
SELECT proposals.project_id, proposals.id, proposals.in_doubt,
       coalesce((SELECT max(ended_at) FROM rollouts WHERE rollouts.proposal_id = proposals.id), 'epoch')::timestamptz AS ended_at,
       (CASE WHEN proposals.in_doubt THEN cardinality(proposals.nodes) ELSE 0 END)::bigint AS nodes,
       (SELECT count(*) FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id
        WHERE proposals.in_doubt AND rollouts.proposal_id = proposals.id) AS runs
FROM taken JOIN proposals ON proposals.id = taken.proposal_id
WHERE proposals.succeeded_at IS NULL
  AND NOT EXISTS (SELECT FROM rollouts WHERE rollouts.proposal_id = proposals.id AND (cause = 'rollback' OR ended_at IS NULL))
ORDER BY proposals.project_id, proposals.closed_at DESC;

-- name: ProjectsOn :many
-- Those that a node is asked for, or reports.
SELECT projects.* FROM projects WHERE projects.org = @org AND (
    EXISTS (SELECT FROM desired_state WHERE desired_state.project_id = projects.id AND desired_state.node_id = @node_id)
    OR EXISTS (SELECT FROM app_reports WHERE app_reports.project = projects.original_name AND app_reports.node_id = @node_id))
ORDER BY projects.name;

-- name: UnknownApps :many
-- What nodes may run, and the database has no project for.
SELECT app_reports.node_id, app_reports.project
FROM app_reports JOIN nodes ON nodes.id = app_reports.node_id
WHERE app_reports.node_id = ANY (@nodes::text[]) AND phase IN ('applied', 'unfinished')
  AND NOT EXISTS (SELECT FROM projects WHERE projects.org = nodes.org AND projects.original_name = app_reports.project)
ORDER BY app_reports.project;

-- name: UnknownAppsIn :many
-- The same for a whole org, by app. One node can name any number, so there is a limit.
SELECT app_reports.project, array_agg(nodes.name ORDER BY nodes.name)::text[] AS nodes
FROM app_reports JOIN nodes ON nodes.id = app_reports.node_id
WHERE nodes.org = $1 AND nodes.removed_at IS NULL AND phase IN ('applied', 'unfinished')
  AND NOT EXISTS (SELECT FROM projects WHERE projects.org = $1 AND projects.original_name = app_reports.project)
GROUP BY app_reports.project ORDER BY app_reports.project LIMIT 100;

-- name: NodesWithOldAgents :many
-- Those whose last link brought no report, as every agent since the first release sends one.
SELECT nodes.id FROM nodes JOIN node_standings ON node_standings.id = nodes.id
WHERE nodes.org = $1 AND nodes.process <> '' AND NOT node_standings.reports;
