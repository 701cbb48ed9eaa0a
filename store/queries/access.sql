-- name: CreateOrg :execrows
INSERT INTO orgs (name) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: LockSettings :one
SELECT settings_version FROM orgs WHERE name = $1 FOR SHARE;

-- name: BumpSettings :one
UPDATE orgs SET settings_version = settings_version + 1 WHERE name = $1 RETURNING settings_version;

-- name: BumpAllSettings :many
UPDATE orgs SET settings_version = settings_version + 1 WHERE name IN (SELECT name FROM orgs ORDER BY name FOR NO KEY UPDATE) RETURNING name;

-- name: GetOrg :one
SELECT * FROM orgs WHERE name = $1;

-- name: SetSecondAdmin :exec
UPDATE orgs SET second_admin = $2 WHERE name = $1;

-- name: AskToLoosen :execrows
INSERT INTO loosenings (org, digest, asked_by, makers) VALUES ($1, $2, $3, $4)
ON CONFLICT (org, digest) DO UPDATE SET asked_by = $3, makers = $4, asked_at = now()
WHERE loosenings.asked_by <> $3 OR loosenings.makers IS DISTINCT FROM $4 OR loosenings.asked_at < now() - interval '1 day';

-- name: TakeLoosening :one
DELETE FROM loosenings WHERE org = $1 AND digest = $2 AND asked_by <> $3 AND asked_at > now() - interval '1 day' RETURNING *;

-- name: GetGroups :many
SELECT * FROM groups WHERE org = @org AND name = ANY (@names::text[]);

-- name: ListGroups :many
SELECT * FROM groups WHERE org = @org AND name > @after AND members <> '{}' ORDER BY name LIMIT @page_size;

-- name: SaveGroup :exec
INSERT INTO groups (org, name, members, sso_members) VALUES ($1, $2, $3, $4) ON CONFLICT (org, name) DO UPDATE SET members = $3, sso_members = $4;

-- name: GroupsWith :many
SELECT * FROM groups WHERE @user_name::text = ANY (members) ORDER BY org, name;

-- name: OfferLink :exec
INSERT INTO bot_links (bot, handle, code_hash) VALUES ($1, $2, $3) ON CONFLICT (bot, handle) DO UPDATE SET code_hash = $3, asked_at = now();

-- name: TakeLink :one
UPDATE bot_links SET user_name = @user_name::text, token_by = @token_by, makers = @makers, code_hash = NULL
WHERE code_hash = @code_hash AND asked_at > now() - interval '10 minutes' RETURNING bot, handle;

-- name: DropLinks :many
DELETE FROM bot_links WHERE bot = @bot AND user_name = @user_name::text RETURNING handle;

-- name: DropAllLinks :exec
DELETE FROM bot_links WHERE @name::text IN (bot, user_name, token_by);

-- name: ListLinks :many
SELECT bot, handle FROM bot_links WHERE user_name = @user_name::text ORDER BY bot, handle;

-- name: LinkedUser :one
SELECT user_name::text, token_by, makers FROM bot_links WHERE bot = $1 AND handle = $2 AND user_name IS NOT NULL;

-- name: SetAliases :exec
UPDATE users SET emails = $2, accounts = $3 WHERE name = $1;

-- name: DisableUser :one
UPDATE users SET disabled_at = coalesce(disabled_at, now()),
    former_keys = array(SELECT unnest(former_keys) UNION SELECT key FROM signatures WHERE signer = $1 ORDER BY 1)
WHERE name = $1 RETURNING *;

-- name: EnableUser :execrows
UPDATE users SET disabled_at = NULL WHERE name = $1 AND disabled_at IS NOT NULL;

-- name: ShareLockUser :one
SELECT * FROM users WHERE name = $1 FOR SHARE;

-- name: LockUser :exec
SELECT FROM users WHERE name = $1 FOR NO KEY UPDATE;

-- name: Standing :one
-- Whether someone's tokens and links work now, and whether they had lapsed already at an earlier time.
SELECT EXISTS (SELECT FROM users WHERE name = @name AND disabled_at IS NOT NULL) AS disabled,
       EXISTS (SELECT FROM identities WHERE user_name = @name AND lapses_at <= now()) AS lapsed,
       EXISTS (SELECT FROM identities e WHERE e.user_name = @name AND e.lapses_at <= @earlier) AS lapsed_earlier;

-- name: UsersByEmail :many
SELECT name FROM users WHERE name = ANY (@emails::text[]) OR emails && @emails::text[];

-- name: EnabledUsersByEmail :many
SELECT name FROM users WHERE (name = @email::text OR @email::text = ANY (emails)) AND disabled_at IS NULL ORDER BY name;

-- name: CreateUser :one
INSERT INTO users (name, bot, from_sso) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING *;

-- name: GetUser :one
SELECT * FROM users WHERE name = $1;

-- name: ListUsers :many
SELECT * FROM users WHERE name > @after::text ORDER BY name LIMIT @page_size;

-- name: AddGrant :execrows
INSERT INTO grants (user_name, role, org, project, from_sso) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;

-- name: RemoveGrant :execrows
DELETE FROM grants WHERE user_name = $1 AND role = $2 AND org = $3 AND project = $4 AND from_sso = $5;

-- name: UserGrants :many
SELECT * FROM grants WHERE user_name = $1 ORDER BY id;

-- name: ListGrants :many
SELECT * FROM grants
WHERE org = @org AND (@project::text = '' OR project IN ('', @project)) AND id > @after
ORDER BY id LIMIT @page_size;

-- name: UsersWithRole :many
-- Someone whom the provider has refused has no role, whoever granted it.
SELECT DISTINCT user_name FROM grants
WHERE org = @org AND project IN ('', @project::text) AND role = @role
  AND user_name NOT IN (SELECT i.user_name FROM identities i WHERE i.refused) ORDER BY user_name;

-- name: CreateToken :one
INSERT INTO tokens (id, user_name, hash, description, created_by, expires_at, job, session_of, makers, unused, signs_for)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING *;

-- name: NoteTokenUsed :exec
UPDATE tokens SET unused = false WHERE id = $1;

-- name: HasSignedIn :one
SELECT EXISTS (SELECT FROM tokens WHERE user_name = @user_name AND id <> @except_id AND job IS NULL AND NOT unused);

-- name: RevokeExchanged :many
UPDATE tokens SET revoked_at = now()
WHERE user_name = @user_name AND (id = @id OR @others_too::boolean) AND job IS NULL AND revoked_at IS NULL AND expires_at > now()
RETURNING *;

-- name: TokenByHash :one
SELECT sqlc.embed(tokens), expires_at <= now() AS expired FROM tokens WHERE hash = $1;

-- name: GetToken :one
SELECT * FROM tokens WHERE id = $1;

-- name: ListTokens :many
SELECT * FROM tokens WHERE user_name = @user_name AND id > @after::text ORDER BY id LIMIT @page_size;

-- name: RevokeToken :many
UPDATE tokens SET revoked_at = now() WHERE @id::text IN (id, session_of) AND user_name = @user_name AND revoked_at IS NULL RETURNING *;

-- name: RevokeTokensOf :many
UPDATE tokens SET revoked_at = now()
WHERE user_name = @user_name AND @created_by::text IN ('', created_by) AND revoked_at IS NULL AND expires_at > now() RETURNING *;

-- name: TokensIssuedBy :many
SELECT * FROM tokens WHERE created_by = $1 AND revoked_at IS NULL AND expires_at > now() ORDER BY user_name, id;

-- name: Leftovers :many
SELECT 'pool_token' AS kind, p.org, p.id::text AS name, p.pool AS about FROM pool_tokens p
WHERE p.created_by = $1 AND p.revoked_at IS NULL AND p.expires_at > now() AND (p.max_uses = 0 OR p.uses < p.max_uses)
UNION ALL SELECT 'webhook', w.org, w.name, w.host FROM webhooks w WHERE w.created_by = $1
UNION ALL SELECT 'job_rule', j.org, j.id::text, j.repository FROM job_rules j WHERE j.created_by = $1
ORDER BY 1, 2, 3;
