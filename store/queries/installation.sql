-- name: CreateInstallation :execrows
INSERT INTO installation (id, sealed_keys) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: GetInstallation :one
SELECT * FROM installation;

-- name: NextTerm :one
UPDATE leadership SET term = term + 1 RETURNING term;

-- name: HoldTerm :one
-- The share lock keeps a new leader waiting until this transaction ends.
SELECT term FROM leadership FOR SHARE;

-- name: Now :one
SELECT clock_timestamp()::timestamptz;

-- name: Notify :exec
SELECT pg_notify('countersign', '');

-- name: ClaimIdempotencyKey :execrows
-- Waits for a transaction that holds the same key.
INSERT INTO idempotency_keys (user_name, key, request) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: GetIdempotencyKey :one
SELECT * FROM idempotency_keys WHERE user_name = $1 AND key = $2;

-- name: SaveIdempotentResponse :exec
UPDATE idempotency_keys SET response = $3 WHERE user_name = $1 AND key = $2;

-- name: ForgetOldIdempotencyKeys :exec
DELETE FROM idempotency_keys WHERE created_at < now() - interval '1 day';
