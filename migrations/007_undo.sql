-- +goose Up

-- To desired state an undo is a stop: the app is not to be on the node. The node is told to undo, and runs no stop task.
ALTER TABLE runs ADD COLUMN undo boolean NOT NULL DEFAULT false,
    ADD CONSTRAINT undo_counts_as_stop CHECK (NOT undo OR action = 'stop');

-- A rollback's stop that has not started would take down what was on the node before, and so would its catch-up.
WITH owed AS (
    SELECT back.node_id, back.proposal_id, rollouts.project_id, rollouts.generation
    FROM runs back JOIN rollouts ON rollouts.id = back.rollout_id
    WHERE rollouts.cause = 'rollback' AND back.action = 'stop' AND back.started_at IS NULL AND EXISTS (
        SELECT FROM runs failed
        WHERE failed.node_id = back.node_id AND failed.proposal_id = back.proposal_id AND failed.action = 'apply')
)
UPDATE runs SET undo = true FROM owed, rollouts
WHERE runs.node_id = owed.node_id AND runs.proposal_id = owed.proposal_id AND runs.action = 'stop'
  AND runs.started_at IS NULL AND rollouts.id = runs.rollout_id AND rollouts.generation >= owed.generation
  AND NOT EXISTS (
      SELECT FROM runs since JOIN rollouts its ON its.id = since.rollout_id
      WHERE since.node_id = owed.node_id AND since.action = 'apply' AND since.started_at IS NOT NULL
        AND its.project_id = owed.project_id AND its.generation BETWEEN owed.generation AND rollouts.generation);

-- What each node last said of itself, at the end of the rollout with this generation: whether it is drained, and
-- which services keep data in an anonymous volume.
CREATE TABLE leftovers (
    project_id bigint NOT NULL REFERENCES projects,
    node_id    node_id NOT NULL REFERENCES nodes,
    generation bigint NOT NULL,
    drained    boolean NOT NULL,
    volume_services text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (project_id, node_id)
);

-- The generations in which each proposal was last applied, undone and stopped on each node, or zero. A stop ends
-- whatever came before it. An undo takes back only its own proposal, so a canceled deploy before that may still run.
CREATE VIEW footprints AS
SELECT rollouts.project_id, runs.node_id, runs.proposal_id, bool_or(runs.state = 'running') AS running,
    coalesce(max(rollouts.generation) FILTER (WHERE runs.action = 'apply'), 0)::bigint AS applied,
    coalesce(max(rollouts.generation) FILTER (WHERE runs.undo AND runs.reported = 'succeeded'), 0)::bigint AS undone,
    coalesce(max(rollouts.generation) FILTER (
        WHERE runs.action = 'stop' AND NOT runs.undo AND runs.reported = 'succeeded'), 0)::bigint AS stopped
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE runs.state <> 'skipped' AND NOT runs.dry_run AND (runs.state = 'succeeded' OR NOT runs.untouched)
GROUP BY rollouts.project_id, runs.node_id, runs.proposal_id;
