-- name: CreateOrg :execrows
INSERT INTO orgs (name) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: HoldSettings :one
SELECT settings_version FROM orgs WHERE name = $1 FOR SHARE;

-- name: BumpSettings :one
UPDATE orgs SET settings_version = settings_version + 1 WHERE name = $1 RETURNING settings_version;

-- name: GetOrg :one
SELECT * FROM orgs WHERE name = $1;

-- name: SetSecondAdmin :exec
UPDATE orgs SET second_admin = $2 WHERE name = $1;

-- name: AskToLoosen :execrows
INSERT INTO loosenings (org, digest, asked_by) VALUES ($1, $2, $3)
ON CONFLICT (org, digest) DO UPDATE SET asked_by = $3, asked_at = now()
WHERE loosenings.asked_by <> $3 OR loosenings.asked_at < now() - interval '1 day';

-- name: TakeLoosening :one
DELETE FROM loosenings WHERE org = $1 AND digest = $2 AND asked_by <> $3 AND asked_at > now() - interval '1 day' RETURNING asked_by;

-- name: GetGroups :many
SELECT * FROM groups WHERE org = @org AND name = ANY (@names::text[]);

-- name: ListGroups :many
SELECT * FROM groups WHERE org = @org AND name > @after AND members <> '{}' ORDER BY name LIMIT @page_size;

-- name: SaveGroup :exec
INSERT INTO groups (org, name, members) VALUES ($1, $2, $3) ON CONFLICT (org, name) DO UPDATE SET members = $3;

-- name: OfferLink :exec
INSERT INTO bot_links (bot, handle, code_hash) VALUES ($1, $2, $3) ON CONFLICT (bot, handle) DO UPDATE SET code_hash = $3, asked_at = now();

-- name: TakeLink :one
UPDATE bot_links SET user_name = @user_name::text, code_hash = NULL
WHERE code_hash = @code_hash AND asked_at > now() - interval '10 minutes' RETURNING bot, handle;

-- name: DropLinks :many
DELETE FROM bot_links WHERE bot = @bot AND user_name = @user_name::text RETURNING handle;

-- name: LinkedUser :one
SELECT user_name::text FROM bot_links WHERE bot = $1 AND handle = $2 AND user_name IS NOT NULL;

-- name: SetEmails :exec
UPDATE users SET emails = $2 WHERE name = $1;

-- name: UsersByEmail :many
SELECT name FROM users WHERE name = ANY (@emails::text[]) OR emails && @emails::text[];

-- name: CreateUser :one
INSERT INTO users (name, bot) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING *;

-- name: GetUser :one
SELECT * FROM users WHERE name = $1;

-- name: ListUsers :many
SELECT * FROM users WHERE name > @after::text ORDER BY name LIMIT @page_size;

-- name: AddGrant :execrows
INSERT INTO grants (user_name, role, org, project) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: RemoveGrant :execrows
DELETE FROM grants WHERE user_name = $1 AND role = $2 AND org = $3 AND project = $4;

-- name: UserGrants :many
SELECT * FROM grants WHERE user_name = $1 ORDER BY id;

-- name: ListGrants :many
SELECT * FROM grants
WHERE org = @org AND (@project::text = '' OR project IN ('', @project)) AND id > @after
ORDER BY id LIMIT @page_size;

-- name: RoleHolders :many
SELECT DISTINCT user_name FROM grants
WHERE org = @org AND project IN ('', @project::text) AND role = @role ORDER BY user_name;

-- name: CreateToken :one
INSERT INTO tokens (id, user_name, hash, description, created_by, expires_at)
VALUES ($1, $2, $3, $4, $5, $6) RETURNING *;

-- name: TokenByHash :one
SELECT sqlc.embed(tokens), expires_at <= now() AS expired FROM tokens WHERE hash = $1;

-- name: GetToken :one
SELECT * FROM tokens WHERE id = $1;

-- name: ListTokens :many
SELECT * FROM tokens WHERE user_name = @user_name AND id > @after::text ORDER BY id LIMIT @page_size;

-- name: RevokeToken :one
UPDATE tokens SET revoked_at = now() WHERE id = $1 AND revoked_at IS NULL RETURNING *;
