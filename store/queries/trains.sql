-- name: CreateTrain :exec
INSERT INTO trains (id, org, digest, promotes, rolls_back, drain) VALUES ($1, $2, $3, $4, $5, $6);

-- name: GetTrain :one
SELECT * FROM trains WHERE id = $1;

-- name: UnendedTrains :many
SELECT * FROM trains WHERE ended_at IS NULL ORDER BY position;

-- name: ListTrains :many
SELECT * FROM trains
WHERE trains.org = @org AND (@before::bigint = 0 OR trains.position < @before) AND EXISTS (
    SELECT FROM proposals JOIN projects ON projects.id = proposals.project_id
    WHERE proposals.train_id = trains.id AND (@project::text = '' OR projects.name = @project)
      AND (@whole_org::boolean OR projects.name = ANY (@visible::text[])))
ORDER BY trains.position DESC LIMIT @page_size;

-- name: TrainMembers :many
-- In the order that their train's digest covers.
SELECT sqlc.embed(proposals), sqlc.embed(projects),
       EXISTS (SELECT FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id WHERE rollouts.proposal_id = proposals.id) AS has_runs,
       coalesce(failure.ran_before, false)::boolean AS ran_before, coalesce(failure.owes_nodes, false)::boolean AS owes_nodes,
       coalesce(failure.drained, false)::boolean AS drained
FROM proposals JOIN projects ON projects.id = proposals.project_id
-- This reads all of a member's runs, so only once it has failed.
LEFT JOIN LATERAL (
    SELECT EXISTS (SELECT FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id
                   WHERE rollouts.proposal_id = proposals.id AND runs.action = 'before' AND runs.started_at IS NOT NULL
                     AND NOT runs.dry_run AND NOT runs.untouched) AS ran_before,
           EXISTS (SELECT FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id JOIN desired_state ON desired_state.run_id = runs.id
                   WHERE rollouts.proposal_id = proposals.id AND rollouts.cause = 'rollback' AND runs.state = 'skipped') AS owes_nodes,
           EXISTS (SELECT FROM drained_nodes WHERE drained_nodes.project_id = projects.id) AS drained
    WHERE proposals.succeeded_at IS NULL
      AND EXISTS (SELECT FROM rollouts WHERE rollouts.proposal_id = proposals.id AND rollouts.state = 'failed')
      AND NOT EXISTS (SELECT FROM rollouts WHERE rollouts.proposal_id = proposals.id AND rollouts.ended_at IS NULL)
) failure ON true
WHERE proposals.train_id = ANY (@trains::text[]) ORDER BY proposals.position;

-- name: LockTrainProjects :exec
SELECT FROM projects WHERE id IN (SELECT project_id FROM proposals WHERE train_id = @train::text) ORDER BY id FOR NO KEY UPDATE;

-- name: LockTrainMembers :exec
SELECT FROM proposals WHERE train_id = @train::text ORDER BY position FOR NO KEY UPDATE;

-- name: TrainRivals :many
-- What has passed the gate, and waits for a project that one of these trains has taken.
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN projects ON projects.id = proposals.project_id LEFT JOIN trains own ON own.id = proposals.train_id
WHERE projects.taken_by = ANY (@trains::text[]) AND proposals.closed_at IS NULL AND proposals.state = 'approved'
  AND (own.id IS NULL OR own.state = 'approved') AND coalesce(proposals.not_before <= clock_timestamp(), true)
ORDER BY proposals.position;

-- name: SaveTrain :exec
UPDATE trains SET state = @state, stage = @stage, detail = @detail, retried_after = @retried_after, held_reason = '', held_detail = '',
    started_at = CASE WHEN @stage::integer > 0 THEN coalesce(started_at, clock_timestamp()) END,
    ended_at = CASE WHEN @ended::boolean THEN clock_timestamp() END
WHERE id = @id;

-- name: HoldTrain :exec
UPDATE trains SET held_reason = $2, held_detail = $3 WHERE id = $1;

-- name: TakeBases :exec
WITH taken AS (
    UPDATE projects SET taken_by = @train::text WHERE projects.id IN (SELECT project_id FROM proposals WHERE train_id = @train::text)
    RETURNING projects.id, projects.in_doubt)
UPDATE trains SET in_doubt = trains.in_doubt || array(SELECT taken.id FROM taken WHERE taken.in_doubt) WHERE trains.id = @train::text;

-- name: ReleaseBases :exec
UPDATE projects SET taken_by = NULL
WHERE taken_by = @train::text AND id IN (SELECT project_id FROM proposals WHERE train_id = @train::text);

-- name: RetractSuccess :exec
-- Makes a try unended again, and its proposal one that has not succeeded, so that the try can end as a failure.
WITH reopened AS (
    UPDATE rollouts SET state = 'running', ended_at = NULL, failed_by_train = true WHERE rollouts.id = $1 RETURNING proposal_id)
UPDATE proposals SET succeeded_at = NULL FROM reopened WHERE proposals.id = reopened.proposal_id;

-- name: RolloutsOfProposal :many
-- Newest first.
SELECT id FROM rollouts WHERE proposal_id = $1 AND cause <> 'rollback' ORDER BY id DESC;

-- name: SucceededBefore :one
-- The last proposal of the project that succeeded, of those that were dispatched before this one.
SELECT earlier.* FROM proposals JOIN proposals earlier ON earlier.project_id = proposals.project_id
WHERE proposals.id = $1 AND earlier.succeeded_at IS NOT NULL AND earlier.closed_at < proposals.closed_at
ORDER BY earlier.closed_at DESC LIMIT 1;

-- name: LastMember :one
-- A drain does not count, since it brings no release.
SELECT proposals.* FROM proposals JOIN trains ON trains.id = proposals.train_id
WHERE project_id = $1 AND trains.drain IS NULL ORDER BY proposals.position DESC LIMIT 1;
