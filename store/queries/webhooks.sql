-- name: AllowedAddresses :one
SELECT allowed FROM webhook_addresses;

-- name: LockAllowedAddresses :one
SELECT allowed FROM webhook_addresses FOR UPDATE;

-- name: SetAllowedAddresses :exec
UPDATE webhook_addresses SET allowed = $1;

-- name: CreateWebhook :one
INSERT INTO webhooks (org, name, host, sealed, format, project, kinds, all_orgs, created_by, after)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, (SELECT size FROM receipt_counter)) ON CONFLICT DO NOTHING RETURNING *;

-- name: LockWebhook :one
SELECT * FROM webhooks WHERE org = $1 AND name = $2 FOR UPDATE;

-- name: DeleteWebhook :exec
DELETE FROM webhooks WHERE id = $1;

-- name: ListWebhooks :many
SELECT * FROM webhooks WHERE org = @org AND name > @after ORDER BY name LIMIT @page_size;

-- name: DueWebhooks :many
SELECT id FROM webhooks WHERE retry_at <= now() AND after < (SELECT size FROM receipt_counter);

-- name: DueWebhook :one
SELECT * FROM webhooks WHERE id = $1 AND retry_at <= now();

-- name: MoveWebhook :one
-- Only from where the caller saw it, so that a post which was under way does not undo a seek.
UPDATE webhooks SET after = @after, failures = 0, error = '', failing_since = NULL, retry_at = now() WHERE id = @id AND after = @was RETURNING *;

-- name: NoteWebhookFailure :exec
UPDATE webhooks SET failures = failures + 1, error = @error, failing_since = coalesce(failing_since, now()),
    retry_at = now() + make_interval(secs => @wait_seconds::float8)
WHERE id = @id AND after = @was;

-- name: SaveWebhook :exec
-- One that was failing tries again at once, as the change may have mended it.
UPDATE webhooks SET host = $2, sealed = $3, format = $4, project = $5, kinds = $6, all_orgs = $7, retry_at = now() WHERE id = $1;
