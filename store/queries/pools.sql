-- name: CreatePool :execrows
INSERT INTO pools (org, name, recipient, sealed_identity) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: GetPool :one
SELECT * FROM pools WHERE org = $1 AND name = $2;

-- name: ListPools :many
SELECT sqlc.embed(pools),
       array(SELECT projects.name FROM projects
             WHERE projects.org = pools.org AND projects.pool = pools.name AND archived_at IS NULL ORDER BY 1)::text[] AS assigned,
       (SELECT count(*) FROM nodes WHERE nodes.org = pools.org AND nodes.pool = pools.name AND removed_at IS NULL)::integer AS nodes
FROM pools
WHERE pools.org = @org AND pools.name > @after AND strpos(pools.name, @name::text) > 0
  AND (@project::text = '' OR allowed_projects IS NULL OR @project = ANY (allowed_projects))
ORDER BY pools.name LIMIT @page_size;

-- name: SavePool :exec
UPDATE pools SET description = $3, allowed_projects = $4, vars = $5, policy = $6 WHERE org = $1 AND name = $2;

-- name: DeletePool :exec
DELETE FROM pools WHERE org = $1 AND name = $2;

-- name: PoolProjects :many
SELECT name FROM projects WHERE org = $1 AND pool = $2 AND archived_at IS NULL ORDER BY name;

-- name: PoolNodes :many
SELECT name FROM nodes WHERE org = $1 AND pool = $2 AND removed_at IS NULL ORDER BY name;

-- name: CreatePoolToken :one
INSERT INTO pool_tokens (id, org, pool, hash, description, labels, expires_at, max_uses, created_by)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *;

-- name: LockPoolToken :one
SELECT * FROM pool_tokens WHERE hash = $1 AND expires_at > now() AND revoked_at IS NULL FOR NO KEY UPDATE;

-- name: UsePoolToken :exec
UPDATE pool_tokens SET uses = uses + 1, last_used_at = now() WHERE id = $1;

-- name: GetPoolToken :one
SELECT * FROM pool_tokens WHERE org = $1 AND id = $2;

-- name: ListPoolTokens :many
SELECT * FROM pool_tokens WHERE org = @org AND (@pool::text = '' OR pool = @pool) AND id > @after::text ORDER BY id LIMIT @page_size;

-- name: RevokePoolToken :execrows
UPDATE pool_tokens SET revoked_at = now() WHERE id = $1 AND revoked_at IS NULL;
