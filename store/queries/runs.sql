-- name: CreateRuns :copyfrom
INSERT INTO runs (id, rollout_id, node_id, action, wave, effect, candidates) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: ListRuns :many
SELECT sqlc.embed(runs), nodes.name AS node, nodes.unreachable, nodes.cordoned, (nodes.removed_at IS NOT NULL)::boolean AS removed
FROM runs JOIN nodes ON nodes.id = runs.node_id WHERE rollout_id = $1 ORDER BY wave, nodes.name;

-- name: LockActiveRuns :exec
SELECT FROM runs WHERE rollout_id = $1 AND ended_at IS NULL ORDER BY id FOR NO KEY UPDATE;

-- name: OfferRuns :exec
-- Allocates queued runs, and stamps those of an earlier leader again.
UPDATE runs SET term = @term, offered_at = clock_timestamp(),
    state = CASE WHEN state = 'queued' THEN 'allocated' ELSE state END
WHERE id = ANY (@ids::text[]) AND ended_at IS NULL;

-- name: MakeRunsDue :exec
UPDATE runs SET due_at = clock_timestamp() WHERE id = ANY (@ids::text[]);

-- name: LockAllocation :exec
SELECT pg_advisory_xact_lock(hashtext('countersign allocation'));

-- name: RunsToAllocate :many
-- Those that wait for a slot, and jobs that can still move. Oldest first.
SELECT runs.id, runs.node_id, runs.state, runs.action, runs.candidates, rollouts.project_id
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE rollouts.ended_at IS NULL AND rollouts.state = 'running'
  AND ((runs.state = 'queued' AND runs.due_at IS NOT NULL) OR (runs.state = 'allocated' AND runs.candidates IS NOT NULL))
ORDER BY runs.due_at, runs.id;

-- name: NodeLoads :many
SELECT nodes.id, nodes.name, nodes.max_jobs, nodes.cordoned, nodes.unreachable, coalesce(nodes.facts->>'dry_run' = 'true', false)::boolean AS dry_run,
       array(SELECT rollouts.project_id FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
             WHERE runs.node_id = nodes.id AND runs.state IN ('allocated', 'running'))::bigint[] AS projects
FROM nodes WHERE nodes.id = ANY (@ids::text[]);

-- name: PlaceRun :execrows
-- A run that has started never moves, and none goes back to a node that it has left.
UPDATE runs SET node_id = @node::text, candidates = array_remove(candidates, @node::text)
WHERE id = @id AND state IN ('queued', 'allocated');

-- name: SetDesiredState :exec
INSERT INTO desired_state (project_id, node_id, run_id)
SELECT @project_id, node_id, id FROM runs WHERE id = ANY (@ids::text[]) AND action IN ('apply', 'stop')
ON CONFLICT (project_id, node_id) DO UPDATE SET run_id = excluded.run_id;

-- name: OfferedRuns :many
SELECT runs.id, runs.node_id, runs.term, runs.state, rollouts.generation,
       rollouts.state AS rollout_state, rollouts.kill, proposals.digest
FROM runs
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = rollouts.proposal_id
WHERE runs.state IN ('allocated', 'running') AND runs.term = (SELECT term FROM leadership);

-- name: LockRuns :many
SELECT sqlc.embed(runs), rollouts.project_id, rollouts.generation, rollouts.state AS rollout_state,
       proposals.id AS proposal_id, proposals.digest, proposals.commit,
       projects.org, projects.name AS project, nodes.name AS node
FROM runs
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = rollouts.proposal_id
JOIN projects ON projects.id = rollouts.project_id
JOIN nodes ON nodes.id = runs.node_id
WHERE runs.id = ANY (@ids::text[]) ORDER BY runs.id FOR NO KEY UPDATE OF runs;

-- name: StartRuns :exec
UPDATE runs SET state = 'running', started_at = clock_timestamp()
WHERE id = ANY (@ids::text[]) AND state = 'allocated';

-- name: EndRun :exec
UPDATE runs SET state = $2, detail = $3, ended_at = clock_timestamp() WHERE id = $1 AND ended_at IS NULL;

-- name: NoteReported :exec
UPDATE runs SET reported = @reported::run_state, dry_run = @dry_run WHERE id = @id AND reported IS NULL;

-- name: NoteAway :execrows
UPDATE runs SET away_until = clock_timestamp() + make_interval(secs => @seconds::float8)
WHERE id = @id AND node_id = @node_id AND state = 'running';

-- name: PutResults :exec
INSERT INTO run_results (run_id, tasks) VALUES ($1, $2);

-- name: ListResults :many
SELECT nodes.name AS node, run_results.tasks FROM run_results
JOIN runs ON runs.id = run_results.run_id
JOIN nodes ON nodes.id = runs.node_id
JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE rollouts.proposal_id = $1 ORDER BY nodes.name;

-- name: LockTaskState :one
SELECT tasks FROM task_states WHERE project_id = $1 AND node_id = $2 FOR UPDATE;

-- name: PutTaskState :exec
-- A late outcome does not overwrite a later rollout's.
INSERT INTO task_states (project_id, node_id, generation, tasks) VALUES ($1, $2, $3, $4)
ON CONFLICT (project_id, node_id) DO UPDATE SET generation = $3, tasks = $4 WHERE task_states.generation < $3;

-- name: ListTaskStates :many
SELECT node_id, tasks FROM task_states WHERE project_id = $1;

-- name: RunRevision :one
-- The revision of a run that this node has started and not yet reported on.
SELECT revisions.digest, revisions.body, rollouts.project_id FROM runs
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = rollouts.proposal_id
JOIN revisions ON revisions.digest = proposals.digest
WHERE runs.id = $1 AND runs.node_id = $2 AND runs.started_at IS NOT NULL AND runs.reported IS NULL;

-- name: LockOutput :one
SELECT output_size FROM runs
WHERE id = $1 AND node_id = $2 AND started_at IS NOT NULL AND reported IS NULL FOR NO KEY UPDATE;

-- name: PutOutput :exec
INSERT INTO run_output (run_id, position, data) VALUES ($1, $2, $3);

-- name: NoteProgress :exec
UPDATE runs SET output_size = @output_size, detail = CASE WHEN state = 'running' THEN @step ELSE detail END
WHERE id = @id;

-- name: ReadOutput :many
SELECT position, data FROM run_output WHERE run_id = $1 AND position >= $2 ORDER BY position LIMIT 64;
