-- name: CreateNode :execrows
INSERT INTO nodes (id, org, pool, name, public_key, labels)
VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING;

-- name: NodeByName :one
SELECT * FROM nodes WHERE org = $1 AND name = $2 AND removed_at IS NULL;

-- name: OrgNodes :many
SELECT id, name, pool, labels, vars, facts, cordoned, drained_by, unreachable FROM nodes WHERE org = $1 AND removed_at IS NULL ORDER BY name;

-- name: ListNodes :many
SELECT sqlc.embed(nodes), node_pings.heard_at,
       array(SELECT runs.id FROM runs WHERE runs.node_id = nodes.id AND state IN ('allocated', 'running') ORDER BY offered_at)::text[] AS runs,
       (nodes.name = ANY (@beside_servers::text[]))::boolean AS beside_server,
       coalesce(node_reports.process <> '', false)::boolean AS reports, coalesce(node_reports.damage, '{}')::text[] AS damage
FROM nodes LEFT JOIN node_pings ON node_pings.node_id = nodes.id LEFT JOIN node_reports ON node_reports.node_id = nodes.id
WHERE org = @org AND nodes.name > @after AND nodes.name >= @from_name AND removed_at IS NULL AND (@pool::text = '' OR pool = @pool)
  AND NOT (@hide_server_nodes::boolean AND nodes.name = ANY (@beside_servers::text[]))
  AND (NOT @only_down::boolean OR exited OR unreachable)
  AND (coalesce(cardinality(@names::text[]), 0) = 0 OR nodes.name = ANY (@names::text[]))
ORDER BY nodes.name LIMIT @page_size;

-- name: NodeStates :many
-- As little as tells each node's state and its trust file.
SELECT nodes.id, nodes.name, exited, unreachable,
       (nodes.id IN (SELECT runs.node_id FROM runs WHERE state IN ('allocated', 'running')))::boolean AS busy,
       (node_trust.node_id IS NOT NULL)::boolean AS trust_given,
       (node_trust.node_id IS NULL AND trusted_keys <> '{}')::boolean AS has_keys,
       coalesce(node_trust.digest, '')::text AS trust_digest, coalesce(node_trust.damage, '')::text AS trust_damage
FROM nodes LEFT JOIN node_trust ON node_trust.node_id = nodes.id
WHERE org = $1 AND removed_at IS NULL ORDER BY nodes.name;

-- name: CountNodes :one
SELECT count(*) FROM nodes WHERE removed_at IS NULL AND NOT unreachable;

-- name: SaveNode :exec
UPDATE nodes SET labels = $2, vars = $3, max_jobs = $4, cordoned = $5, peer_address = $6, drained_by = CASE WHEN $5 THEN drained_by END WHERE id = $1;

-- name: RemoveNode :exec
UPDATE nodes SET removed_at = now(), unreachable = true, contested = false WHERE id = $1;

-- name: ProjectsThatMayRunOn :many
-- The counterpart of NodesThatMayRun, with the jobs and dry runs that have not ended.
SELECT projects.name FROM footprints JOIN projects ON projects.id = footprints.project_id
WHERE footprints.node_id = $1
GROUP BY projects.name HAVING bool_or(running) OR max(applied) FILTER (WHERE applied > undone) > max(stopped)
ORDER BY projects.name;

-- name: GetNode :one
SELECT * FROM nodes WHERE id = $1;

-- name: NoteTrustedKeys :exec
UPDATE nodes SET trusted_keys = $2 WHERE id = $1;

-- name: NodesTrusting :many
SELECT nodes.org, nodes.name, trusted.key::text AS key FROM nodes, jsonb_each_text(nodes.trusted_keys) AS trusted
WHERE nodes.removed_at IS NULL
  AND (trusted.key = ANY (@keys::text[]) OR string_to_array(lower(trusted.value), ',') && @principals::text[])
ORDER BY 3, 1, 2;
