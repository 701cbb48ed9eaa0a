-- name: LockReceiptCounter :one
SELECT size FROM receipt_counter FOR UPDATE;

-- name: ReceiptCount :one
SELECT size FROM receipt_counter;

-- name: ReadFrontier :one
-- Under the counter's lock, so that times follow numbers whichever replica appends.
SELECT clock_timestamp()::timestamptz AS now, coalesce((SELECT note FROM checkpoints WHERE checkpoints.size = @size), '')::text AS checkpoint,
       array(SELECT hash FROM receipt_hashes WHERE index = ANY (@peaks::bigint[]) ORDER BY index)::bytea[] AS peaks,
       coalesce((SELECT note FROM checkpoints seen WHERE seen.size = @earlier_size), '')::text AS earlier,
       (SELECT floor FROM leadership)::bigint AS floor,
       -- As RenamedProjects, which here would keep every other appender waiting for one more statement.
       (SELECT coalesce(jsonb_agg(jsonb_build_object('org', org, 'name', name, 'former_names', former_names)), '[]') FROM projects
        WHERE former_names <> '{}' AND (former_names || name::text) && @projects::text[])::jsonb AS renames;

-- name: CheckpointsBetween :many
SELECT * FROM checkpoints WHERE size BETWEEN @first AND @last;

-- name: ReceiptHashes :many
SELECT * FROM receipt_hashes WHERE index = ANY (@indexes::bigint[]);

-- name: AppendReceipts :exec
-- One statement, since every other appender waits meanwhile.
WITH stepped AS (
    INSERT INTO clock_steps (number, fell_from, fell_to)
    SELECT last.number + 1, last.time, @time::timestamptz FROM receipts last WHERE last.number = (@numbers::bigint[])[1] - 1 AND last.time > @time::timestamptz
    ON CONFLICT DO NOTHING
), appended AS (
    INSERT INTO receipts (number, body, time, kind, actor, org, project, node, proposal_id, run_id, pool, digest, commit, version)
    SELECT unnest(@numbers::bigint[]), unnest(@bodies::bytea[]), @time::timestamptz, unnest(@kinds::text[]),
           unnest(@actors::text[]), unnest(@orgs::text[]), unnest(@projects::text[]), unnest(@nodes::text[]),
           unnest(@proposal_ids::text[]), unnest(@run_ids::text[]), unnest(@pools::text[]),
           unnest(@digests::text[]), unnest(@commits::text[]), unnest(@versions::text[])
), hashes AS (
    INSERT INTO receipt_hashes (index, hash) SELECT unnest(@indexes::bigint[]), unnest(@hashes::bytea[])
), signed AS (
    INSERT INTO checkpoints (size, note) VALUES (@size::bigint, @checkpoint::text)
), counted AS (
    UPDATE receipt_counter SET size = @size::bigint
)
SELECT pg_notify('countersign', @notice::text);

-- name: ReadReceipts :many
SELECT * FROM receipts WHERE number > @after ORDER BY number LIMIT @page_size;

-- name: FirstReceiptFrom :one
-- If it is exact, all receipts before it are earlier than the time, and no others are.
SELECT first.number, (NOT EXISTS (SELECT FROM clock_steps WHERE first.time BETWEEN fell_to AND fell_from))::boolean AS exact
FROM receipts first WHERE first.time >= $1 ORDER BY first.time, first.number LIMIT 1;

-- name: RunHasReceipt :one
SELECT EXISTS (SELECT FROM receipts WHERE run_id = $1 AND run_id <> '');

-- name: PolicyChanges :many
-- By their kinds, which are rare, and never through the project's receipts.
WITH settings AS MATERIALIZED (SELECT number, time, org, project, body FROM receipts WHERE kind = ANY (@kinds::text[]))
SELECT number, body FROM settings
WHERE org = @org::text AND (project IN ('', @project::text) OR project = ANY (ARRAY(
        SELECT unnest(former_names) FROM projects WHERE projects.org = @org::text AND projects.name = @project::text)))
  AND time > @since::timestamptz AND time <= coalesce(sqlc.narg(until)::timestamptz, 'infinity')
ORDER BY number;

-- name: LatestCheckpoint :one
-- With the highest receipt of the same instant, so that a row slipped in after the checkpoint is seen.
SELECT note, coalesce((SELECT max(number) FROM receipts), 0)::bigint AS last_receipt
FROM checkpoints ORDER BY size DESC LIMIT 1;
