-- +goose Up

-- The version is empty where the revision has none. A proposal that was prepared earlier lists no artifacts.
ALTER TABLE proposals ADD COLUMN version text NOT NULL DEFAULT '', ADD COLUMN artifacts jsonb NOT NULL DEFAULT '[]';
ALTER TABLE app_reports ADD COLUMN version text NOT NULL DEFAULT '';
ALTER TABLE receipts ADD COLUMN version text NOT NULL DEFAULT '';
CREATE INDEX receipts_by_version ON receipts (version, number) WHERE version <> '';

CREATE OR REPLACE VIEW audit.receipts AS
SELECT number, time, kind, actor, org, nullif(project, '') AS project, nullif(proposal_id, '') AS proposal, nullif(digest, '') AS digest,
       nullif(commit, '') AS commit, nullif(pool, '') AS pool, nullif(node, '') AS node, nullif(run_id, '') AS run,
       convert_from(body, 'UTF8')::jsonb ->> 'summary' AS summary, convert_from(body, 'UTF8')::jsonb AS receipt,
       nullif(version, '') AS version
FROM receipts;

CREATE OR REPLACE VIEW audit.changes AS
SELECT d.proposal, d.org, d.project, d.time AS dispatched_at, d.digest, d.commit,
       d.receipt -> 'request' ->> 'kind' AS kind, d.receipt -> 'request' ->> 'requester' AS requester,
       array(SELECT jsonb_array_elements_text(d.receipt -> 'approvers')) AS approvers,
       d.receipt -> 'request' ->> 'ticket' AS ticket, d.receipt -> 'request' ->> 'message' AS message,
       d.receipt -> 'request' ->> 'exception' AS exception, d.receipt ? 'loosened' AS policy_loosened, d.receipt -> 'policy' AS policy,
       CASE ended.kind WHEN 'rollout.noop' THEN 'succeeded' WHEN 'rollout.started' THEN NULL ELSE substr(ended.kind, 9) END AS outcome,
       CASE WHEN ended.kind <> 'rollout.started' THEN ended.time END AS ended_at,
       d.version, coalesce(d.receipt -> 'request' -> 'artifacts', '[]') AS artifacts
FROM audit.receipts d
LEFT JOIN LATERAL (
    SELECT e.kind, e.time FROM receipts e
    WHERE e.proposal_id = d.proposal AND e.proposal_id <> ''
      AND e.kind IN ('rollout.started', 'rollout.succeeded', 'rollout.failed', 'rollout.canceled', 'rollout.noop')
      AND coalesce(convert_from(e.body, 'UTF8')::jsonb ->> 'cause', 'retry') = 'retry'
    ORDER BY e.number DESC LIMIT 1
) ended ON true
WHERE d.kind = 'proposal.dispatched';

CREATE OR REPLACE VIEW audit.runs AS
SELECT run, proposal, org, project, node, receipt ->> 'action' AS action, digest, commit,
       CASE WHEN kind = 'run.imported' THEN 'bundle' ELSE coalesce(receipt ->> 'cause', 'dispatch') END AS cause,
       receipt ->> 'state' AS outcome, receipt ? 'dry_run' AS dry_run,
       (receipt ->> 'started_at')::timestamptz AS started_at,
       CASE WHEN kind = 'run.imported' THEN ((receipt -> 'signed' ->> 'statement')::json ->> 'time')::timestamptz ELSE time END AS ended_at,
       time AS recorded_at, receipt ? 'signed' AS signed, summary, version
FROM audit.receipts WHERE kind LIKE 'run.%' AND kind <> 'run.moved';
