-- +goose Up

-- The rows that exist met the narrower checks, so none is read again.
ALTER DOMAIN revision_kind DROP CONSTRAINT revision_kind_check;
ALTER DOMAIN revision_kind ADD CONSTRAINT revision_kind_check
    CHECK (VALUE IN ('apply', 'stop', 'check', 'job', 'runbook', 'restart')) NOT VALID;
ALTER DOMAIN node_action DROP CONSTRAINT node_action_check;
ALTER DOMAIN node_action ADD CONSTRAINT node_action_check
    CHECK (VALUE IN ('apply', 'stop', 'check', 'job', 'before', 'runbook', 'restart')) NOT VALID;

-- The title of a runbook's run or of a restart, and whether a schedule started it with no approval to ask for.
ALTER TABLE proposals ADD operation text NOT NULL DEFAULT '', ADD scheduled boolean NOT NULL DEFAULT false;
ALTER TABLE rollouts ADD is_operation boolean NOT NULL DEFAULT false, ADD scheduled boolean NOT NULL DEFAULT false;

-- An operation may run while a deploy is paused between its waves.
DROP INDEX one_active_rollout_per_project;
CREATE UNIQUE INDEX one_active_rollout_per_project ON rollouts (project_id, is_operation) WHERE state IN ('running', 'paused');

-- A schedule may add rows every minute. With these, no question about deploys reads them.
CREATE INDEX listed_proposals ON proposals (scheduled, position);
CREATE INDEX listed_proposals_by_project ON proposals (project_id, scheduled, position);
CREATE INDEX listed_rollouts ON rollouts (scheduled, id);
CREATE INDEX listed_rollouts_by_project ON rollouts (project_id, scheduled, id);
CREATE INDEX proposals_by_kind ON proposals (project_id, kind, closed_at);
CREATE INDEX applies_by_commit ON proposals (project_id, commit) WHERE kind = 'apply';
CREATE INDEX deploy_rollouts ON rollouts (project_id, generation) WHERE NOT is_operation;
CREATE INDEX changing_runs ON runs (node_id) WHERE action IN ('apply', 'stop');

-- An operation leaves no footprint once it has ended.
CREATE OR REPLACE VIEW footprints AS
SELECT rollouts.project_id, runs.node_id, runs.proposal_id, bool_or(runs.state = 'running') AS running,
       coalesce(max(rollouts.generation) FILTER (WHERE runs.action = 'apply'), 0)::bigint AS applied,
       coalesce(max(rollouts.generation) FILTER (WHERE runs.undo AND runs.reported = 'succeeded'), 0)::bigint AS undone,
       coalesce(max(rollouts.generation) FILTER (
           WHERE runs.action = 'stop' AND NOT runs.undo AND runs.reported = 'succeeded'), 0)::bigint AS stopped
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE runs.state <> 'skipped' AND NOT runs.dry_run AND (runs.state = 'succeeded' OR NOT runs.untouched)
  AND NOT (runs.reverted AND runs.action = 'stop') AND (NOT rollouts.is_operation OR rollouts.ended_at IS NULL)
GROUP BY rollouts.project_id, runs.node_id, runs.proposal_id;

-- An operation is among the changes only if the policy applied to it, or it took an exception.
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
WHERE d.kind = 'proposal.dispatched'
  AND (NOT d.receipt ? 'operation' OR d.receipt -> 'request' -> 'operation' ? 'needs_approval' OR d.receipt -> 'request' ? 'exception');

CREATE VIEW audit.operations AS
SELECT d.proposal, d.org, d.project, d.time AS dispatched_at, d.digest, d.commit, d.version,
       d.receipt -> 'request' ->> 'kind' AS kind,
       d.receipt -> 'request' -> 'operation' ->> 'runbook' AS runbook,
       coalesce(d.receipt -> 'request' -> 'operation' -> 'inputs', '{}') AS inputs,
       d.receipt -> 'request' -> 'operation' ->> 'service' AS service,
       d.receipt -> 'request' -> 'operation' -> 'sources' AS sources,
       (d.receipt -> 'request' -> 'operation' ->> 'due_at')::timestamptz AS due_at,
       d.receipt -> 'request' ->> 'requester' AS requester, d.receipt -> 'request' ->> 'message' AS message,
       array(SELECT jsonb_array_elements_text(d.receipt -> 'approvers')) AS approvers,
       CASE WHEN ended.kind <> 'rollout.started' THEN substr(ended.kind, 9) END AS outcome,
       CASE WHEN ended.kind <> 'rollout.started' THEN ended.time END AS ended_at
FROM audit.receipts d
LEFT JOIN LATERAL (
    SELECT e.kind, e.time FROM receipts e
    WHERE e.proposal_id = d.proposal AND e.proposal_id <> ''
      AND e.kind IN ('rollout.started', 'rollout.succeeded', 'rollout.failed', 'rollout.canceled')
    ORDER BY e.number DESC LIMIT 1
) ended ON true
WHERE d.kind = 'proposal.dispatched' AND d.receipt ? 'operation';
