-- name: IdentityBySubject :one
SELECT * FROM identities WHERE issuer = $1 AND subject = $2;

-- name: LockIdentity :one
SELECT * FROM identities WHERE user_name = $1 FOR UPDATE;

-- name: ListIdentities :many
SELECT * FROM identities WHERE user_name = ANY (@names::text[]);

-- name: AddIdentity :execrows
INSERT INTO identities (user_name, issuer, subject) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: ConfirmIdentity :exec
UPDATE identities SET groups = @groups, sealed_refresh = coalesce(sqlc.narg(sealed_refresh), sealed_refresh), lapsed = false, refused = false,
    lapses_at = now() + make_interval(secs => @seconds::float8), ask_at = now() + make_interval(secs => @ask_seconds::float8)
WHERE user_name = @user_name;

-- name: KeepRefreshToken :exec
UPDATE identities SET sealed_refresh = @sealed_refresh WHERE user_name = @user_name AND sealed_refresh = @was;

-- name: LapseIdentity :exec
-- The refresh token is kept unless the provider refused it, so that rights come back when the provider does.
UPDATE identities SET groups = '{}', lapsed = true, refused = @refused::boolean, lapses_at = least(lapses_at, now()),
    sealed_refresh = CASE WHEN @refused::boolean THEN NULL ELSE sealed_refresh END
WHERE user_name = @user_name;

-- name: DropIdentity :exec
DELETE FROM identities WHERE user_name = $1;

-- name: OverdueIdentities :many
SELECT user_name FROM identities WHERE NOT lapsed AND lapses_at <= now();

-- name: TakeIdentitiesToAsk :many
UPDATE identities SET ask_at = now() + make_interval(secs => @again_seconds::float8)
WHERE user_name IN (SELECT user_name FROM identities WHERE sealed_refresh IS NOT NULL AND ask_at <= now() ORDER BY ask_at LIMIT 100)
RETURNING *;

-- name: AddMapping :execrows
INSERT INTO mappings (org, sso_group, role, project, group_name) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;

-- name: RemoveMapping :execrows
DELETE FROM mappings WHERE org = $1 AND sso_group = $2 AND role = $3 AND project = $4 AND group_name = $5;

-- name: ListMappings :many
SELECT * FROM mappings WHERE org = @org AND id > @after ORDER BY id LIMIT @page_size;

-- name: MappingsOf :many
SELECT * FROM mappings WHERE sso_group = ANY (@sso_groups::text[]) ORDER BY id;

-- name: IsMappedGroup :one
SELECT EXISTS (SELECT FROM mappings WHERE org = $1 AND group_name = $2);

-- name: IdentitiesInGroup :many
SELECT * FROM identities WHERE @sso_group::text = ANY (groups) ORDER BY user_name;

-- name: AddJobRule :one
INSERT INTO job_rules (org, project, system, issuer, repository, claims, created_by) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING *;

-- name: GetJobRules :many
SELECT * FROM job_rules WHERE id = ANY (@ids::bigint[]);

-- name: RemoveJobRule :execrows
DELETE FROM job_rules WHERE id = $1;

-- name: JobRulesOfIssuer :many
SELECT * FROM job_rules WHERE issuer = $1 ORDER BY id;

-- name: ListJobRules :many
SELECT * FROM job_rules
WHERE org = @org AND (@project::text = '' OR project = @project) AND (@whole_org::boolean OR project = ANY (@visible::text[])) AND id > @after
ORDER BY id LIMIT @page_size;

-- name: UsersByAccount :many
SELECT * FROM users WHERE accounts && @accounts::text[] ORDER BY name;

-- name: AddSignInCode :exec
WITH old AS (DELETE FROM sign_in_codes WHERE expires_at < now())
INSERT INTO sign_in_codes (hash, token_id, challenge, expires_at) VALUES (@hash, @token_id, @challenge, now() + make_interval(secs => @seconds::float8));

-- name: TakeSignInCode :one
DELETE FROM sign_in_codes WHERE hash = $1 AND challenge = $2 AND expires_at > now() RETURNING token_id;

-- name: JobRulesOfProject :many
SELECT * FROM job_rules WHERE org = $1 AND project = $2 ORDER BY id;
