-- name: CreatePool :exec
INSERT INTO pools (org, name, recipient, sealed_identity) VALUES ($1, $2, $3, $4);

-- name: ListPools :many
SELECT * FROM pools WHERE org = @org AND name > @after ORDER BY name LIMIT @page_size;

-- name: SetPoolVars :exec
UPDATE pools SET vars = $3 WHERE org = $1 AND name = $2;

-- name: GetPool :one
SELECT * FROM pools WHERE org = $1 AND name = $2;

-- name: CreatePoolToken :exec
INSERT INTO pool_tokens (id, org, pool, hash, description, labels, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: PoolTokenByHash :one
SELECT * FROM pool_tokens WHERE hash = $1 AND expires_at > now();

-- name: CreateNode :execrows
INSERT INTO nodes (id, org, pool, name, public_key, labels)
VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING;

-- name: GetNode :one
SELECT * FROM nodes WHERE id = $1;

-- name: NodeByName :one
SELECT * FROM nodes WHERE org = $1 AND name = $2;

-- name: OrgNodes :many
SELECT id, name, pool, labels, vars, facts FROM nodes WHERE org = $1 ORDER BY name;

-- name: ListNodes :many
SELECT sqlc.embed(nodes),
       EXISTS (SELECT FROM runs WHERE node_id = nodes.id AND state = 'running') AS busy
FROM nodes WHERE org = @org AND name > @after ORDER BY name LIMIT @page_size;

-- name: SetNodeLabels :exec
UPDATE nodes SET labels = $2 WHERE id = $1;

-- name: SetNodeVars :exec
UPDATE nodes SET vars = $2 WHERE id = $1;

-- name: NoteFacts :exec
UPDATE nodes SET facts = $2 WHERE id = $1;

-- name: NoteLink :one
UPDATE nodes SET version = $2, facts = $3, linked_at = now() WHERE id = $1 RETURNING *;

-- name: MarkReachable :exec
UPDATE nodes SET unreachable = false WHERE id = $1;

-- name: ReachableNodes :many
SELECT id FROM nodes WHERE NOT unreachable;

-- name: MarkUnreachable :many
-- A node that has linked since the leader looked is left alone.
UPDATE nodes SET unreachable = true
WHERE id = ANY (@ids::text[]) AND NOT unreachable
  AND linked_at < now() - make_interval(secs => @timeout_seconds::float8)
RETURNING org, name;
