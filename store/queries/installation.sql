-- name: CreateInstallation :execrows
INSERT INTO installation (id, sealed_keys) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: GetInstallation :one
SELECT * FROM installation;

-- name: NextTerm :one
UPDATE leadership SET term = term + 1 RETURNING term;

-- name: LockTerm :one
-- The share lock keeps a new leader waiting until this transaction ends.
SELECT term FROM leadership FOR SHARE;

-- name: Now :one
SELECT clock_timestamp()::timestamptz;

-- name: Notify :exec
SELECT pg_notify('countersign', @notice::text);

-- name: Relay :exec
-- PostgreSQL keeps notifications until every listener has taken them, and fails commits once its queue is full.
-- So a replica that has stalled stops the relay long before it could stop a receipt.
SELECT pg_notify('countersign_relay', piece) FROM unnest(@pieces::text[]) AS piece
WHERE (SELECT pg_notification_queue_usage()) < 0.05;

-- name: ClaimIdempotencyKey :execrows
-- Waits for a transaction that has locked the same key.
INSERT INTO idempotency_keys (user_name, key, request) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: GetIdempotencyKey :one
SELECT * FROM idempotency_keys WHERE user_name = $1 AND key = $2;

-- name: SaveIdempotentResponse :exec
UPDATE idempotency_keys SET response = $3 WHERE user_name = $1 AND key = $2;

-- name: ForgetOldIdempotencyKeys :exec
DELETE FROM idempotency_keys WHERE created_at < now() - interval '1 day';

-- name: LockInstallation :one
SELECT * FROM installation FOR UPDATE;

-- name: SetSealedKeys :exec
UPDATE installation SET sealed_keys = $1;

-- name: LeapAhead :one
-- Milliseconds pass faster than terms and generations do, so this is beyond all that were lost, even if one backup is restored twice.
WITH leap AS (
    SELECT greatest((extract(epoch FROM clock_timestamp() - created_at) * 1000)::bigint,
                    (SELECT term + 1 FROM leadership), (SELECT max(generation) + 1 FROM projects))::bigint AS floor FROM installation)
UPDATE leadership SET term = leap.floor, floor = leap.floor FROM leap RETURNING leadership.floor;

-- name: Floor :one
SELECT floor FROM leadership;

-- name: DoubtProjects :many
-- Nodes with a trust file take only a later base than the last that they accepted.
UPDATE projects SET in_doubt = true, base_sequence = CASE WHEN base_sequence > 0 THEN greatest(base_sequence, @floor::bigint) ELSE 0 END
WHERE id IN (SELECT id FROM projects ORDER BY id FOR NO KEY UPDATE) RETURNING org, name, archived_at;

-- name: LongestLostLog :one
SELECT coalesce(greatest((SELECT max(witnessed) FROM nodes WHERE witness = 'diverged'), (SELECT max(size) FROM lost_checkpoints)), 0)::bigint;

-- name: Gauges :one
SELECT (SELECT count(*) FROM proposals WHERE closed_at IS NULL AND state = 'pending') AS pending,
       (SELECT count(*) FROM proposals WHERE closed_at IS NULL AND state = 'approved') AS approved,
       (SELECT count(*) FROM proposals WHERE exception <> '' AND reviewed_by = '' AND state = 'dispatched') AS unreviewed,
       (SELECT count(*) FROM rollouts WHERE ended_at IS NULL AND state <> 'paused' AND NOT is_operation) AS running,
       (SELECT count(*) FROM rollouts WHERE ended_at IS NULL AND state = 'paused') AS paused,
       (SELECT count(*) FROM nodes WHERE removed_at IS NULL) AS nodes,
       (SELECT count(*) FROM nodes WHERE removed_at IS NULL AND unreachable) AS unreachable,
       (SELECT count(*) FROM runs JOIN desired_state ON desired_state.run_id = runs.id JOIN nodes ON nodes.id = runs.node_id
        WHERE runs.drift <> '{}' AND nodes.removed_at IS NULL) AS drifted,
       (SELECT count(*) FROM webhooks WHERE failures > 0) AS failing_webhooks;

-- name: SettleHome :exec
INSERT INTO home (table_id, xact_id) VALUES ('home'::regclass::oid::bigint, txid_current() % 4294967296)
ON CONFLICT (singleton) DO UPDATE SET table_id = excluded.table_id, xact_id = excluded.xact_id;

-- name: Divergence :one
SELECT array(SELECT name FROM nodes WHERE witness = 'diverged' ORDER BY name)::text[] AS nodes,
       EXISTS (SELECT FROM lost_checkpoints) AS server,
       EXISTS (SELECT FROM home WHERE table_id <> home.tableoid::bigint OR xact_id <> home.xmin::text::bigint) AS restored;

-- name: ListIDTokenKeys :many
SELECT * FROM id_token_keys ORDER BY signs_from;

-- name: PutIDTokenKey :exec
WITH withdrawn AS (DELETE FROM id_token_keys WHERE id <> ALL (@kept::text[]))
INSERT INTO id_token_keys (id, sealed, signs_from) VALUES (@id, @sealed, @signs_from);

-- name: InstallationID :one
SELECT id::text FROM installation;
