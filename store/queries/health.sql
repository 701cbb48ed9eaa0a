-- name: AddUntoldHealth :exec
INSERT INTO untold_health (org, project, node, health, reason, digest)
SELECT unnest(@orgs::text[]), unnest(@projects::text[]), unnest(@nodes::text[]),
       unnest(@healths::text[]), unnest(@reasons::text[]), unnest(@digests::text[]);

-- name: HealthBacklogs :many
SELECT org, project, count(*) AS changes, min(changed_at)::timestamptz AS oldest, max(changed_at)::timestamptz AS newest,
       now()::timestamptz AS now
FROM untold_health GROUP BY org, project ORDER BY org, project;

-- name: TakeUntoldHealth :many
-- A digest that the project never had comes back empty.
WITH taken AS (DELETE FROM untold_health WHERE untold_health.org = @org AND untold_health.project = @project RETURNING *)
SELECT taken.node, taken.health, taken.reason,
       coalesce((SELECT proposals.digest FROM proposals JOIN projects ON projects.id = proposals.project_id
                 WHERE proposals.digest = taken.digest AND projects.org = taken.org AND projects.original_name = taken.project
                 LIMIT 1), '')::text AS digest
FROM taken ORDER BY taken.id;

-- name: CountTroubled :one
SELECT count(*) FROM app_reports JOIN nodes ON nodes.id = app_reports.node_id
WHERE nodes.org = @org AND app_reports.project = @project AND nodes.removed_at IS NULL AND health IN ('unhealthy', 'unchecked');

-- name: InstanceGauges :many
-- An instance counts under each condition that is true, where its status shows only the first.
WITH conditions AS (
    SELECT coalesce(desired_state.project_id, installs.project_id) AS project_id,
           installs.health = 'unhealthy' AS unhealthy,
           installs.health = 'unchecked' OR (installs.health = '' AND installs.phase = 'applied' AND node_reports.process <> '') AS unchecked,
           installs.damage <> '{}' OR node_reports.damage <> '{}' AS damaged,
           installs.unknown_generation
               OR (installs.phase IN ('applied', 'unfinished') AND (installs.unknown_digest OR runs.id IS NULL)) AS unrecorded,
           runs.reverted,
           runs.action = 'apply' AND coalesce(node_reports.process, '') = '' AS not_reporting
    FROM desired_state
    FULL JOIN installs ON installs.project_id = desired_state.project_id AND installs.node_id = desired_state.node_id
    JOIN nodes ON nodes.id = coalesce(desired_state.node_id, installs.node_id) AND nodes.removed_at IS NULL
    LEFT JOIN runs ON runs.id = desired_state.run_id
    LEFT JOIN node_reports ON node_reports.node_id = nodes.id
)
SELECT projects.org, projects.name,
       count(*) FILTER (WHERE unhealthy) AS unhealthy, count(*) FILTER (WHERE unchecked) AS unchecked,
       count(*) FILTER (WHERE damaged) AS damaged, count(*) FILTER (WHERE unrecorded) AS unrecorded,
       count(*) FILTER (WHERE reverted) AS reverted, count(*) FILTER (WHERE not_reporting) AS not_reporting
FROM projects LEFT JOIN conditions ON conditions.project_id = projects.id
WHERE projects.archived_at IS NULL GROUP BY projects.id ORDER BY projects.id;
