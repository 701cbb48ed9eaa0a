-- name: CordonForDrain :execrows
-- A later drain takes over the cordon of an earlier one.
UPDATE nodes SET cordoned = true, drained_by = @train::text
WHERE id = @id AND removed_at IS NULL AND (NOT cordoned OR drained_by IS NOT NULL);

-- name: LiftDrainCordon :execrows
UPDATE nodes SET cordoned = false, drained_by = NULL WHERE id = $1 AND removed_at IS NULL AND drained_by IS NOT NULL;

-- name: SaveDrain :exec
UPDATE trains SET drain = $2 WHERE id = $1;

-- name: NodesToRun :many
-- The nodes whose desired state is to run the project.
SELECT desired_state.node_id FROM desired_state JOIN runs ON runs.id = desired_state.run_id
WHERE desired_state.project_id = $1 AND runs.action = 'apply';
