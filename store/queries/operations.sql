-- name: OperableInstalls :many
-- What a project's nodes report as installed. A report is a node's own word, so it counts only for a revision that
-- passed this project's gate and that the node was let start, and not once the app was taken off the node.
SELECT nodes.id, nodes.name, nodes.labels, nodes.facts, nodes.cordoned, (nodes.pool <> projects.pool)::boolean AS other_pool,
       installs.phase, installs.health, installs.drained,
       proposals.id AS proposal_id, proposals.digest, proposals.closed_at AS dispatched_at,
       (proposals.succeeded_at IS NOT NULL)::boolean AS succeeded
FROM installs
JOIN projects ON projects.id = installs.project_id
JOIN nodes ON nodes.id = installs.node_id
JOIN proposals ON proposals.id = installs.proposal_id AND proposals.state = 'dispatched'
WHERE installs.project_id = $1 AND installs.phase IN ('applied', 'unfinished')
  AND EXISTS (
      SELECT FROM runs WHERE runs.node_id = nodes.id AND runs.proposal_id = proposals.id
        AND runs.action = 'apply' AND runs.started_at IS NOT NULL AND NOT runs.dry_run)
  AND NOT EXISTS (
      SELECT FROM desired_state JOIN runs ON runs.id = desired_state.run_id
      WHERE desired_state.project_id = projects.id AND desired_state.node_id = nodes.id
        AND runs.action = 'stop' AND runs.reported = 'succeeded' AND NOT runs.dry_run)
ORDER BY nodes.name;

-- name: NodesOutsidePool :many
-- Those that still have a project which has moved out of their pool, in the order of their names' bytes.
SELECT nodes.name FROM installs
JOIN projects ON projects.id = installs.project_id
JOIN nodes ON nodes.id = installs.node_id AND nodes.pool <> projects.pool
WHERE installs.project_id = $1 ORDER BY nodes.name COLLATE "C";

-- name: ProjectOccupants :many
-- A project's rollouts that have not ended, operations first.
SELECT rollouts.proposal_id, proposals.operation, rollouts.state, (rollouts.cause = 'rollback')::boolean AS is_rollback,
       EXISTS (SELECT FROM runs WHERE runs.rollout_id = rollouts.id AND runs.ended_at IS NULL AND runs.due_at IS NOT NULL) AS in_wave
FROM rollouts JOIN proposals ON proposals.id = rollouts.proposal_id
WHERE rollouts.project_id = $1 AND rollouts.ended_at IS NULL ORDER BY rollouts.is_operation DESC, rollouts.id;

-- name: WaitingProposals :many
-- A project's approved proposals that wait for nothing but their turn, oldest first.
SELECT id, operation, scheduled FROM proposals
WHERE project_id = $1 AND closed_at IS NULL AND state = 'approved' AND expires_at > clock_timestamp()
  AND reason IN ('', 'rollout_in_progress')
ORDER BY position;

-- name: SetGeneration :exec
UPDATE rollouts SET generation = $2 WHERE id = $1;

-- name: HasPausedMember :one
SELECT EXISTS (
    SELECT FROM proposals JOIN rollouts ON rollouts.proposal_id = proposals.id
    WHERE proposals.train_id = @train_id::text AND rollouts.state = 'paused');
