-- name: CreateRuns :copyfrom
INSERT INTO runs (id, rollout_id, node_id, proposal_id, follower, action, offline, broken, wave, effect, candidates)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11);

-- name: ListRuns :many
SELECT sqlc.embed(runs), nodes.name AS node, nodes.unreachable, nodes.cordoned, nodes.linked_at, (nodes.pool <> projects.pool)::boolean AS other_pool,
       (rollouts.cause IN ('rollback', 'catch_up') AND (SELECT partial FROM proposals WHERE id = runs.proposal_id))::boolean AS partial,
       -- A job for any node counts as that once none of its candidates is left.
       (nodes.removed_at IS NOT NULL AND NOT EXISTS (
           SELECT FROM nodes candidate WHERE candidate.id = ANY (runs.candidates) AND candidate.removed_at IS NULL))::boolean AS removed
FROM runs JOIN nodes ON nodes.id = runs.node_id JOIN rollouts ON rollouts.id = runs.rollout_id JOIN projects ON projects.id = rollouts.project_id
WHERE rollout_id = $1 ORDER BY wave, runs.offline, nodes.name;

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
JOIN projects ON projects.id = rollouts.project_id JOIN nodes ON nodes.id = runs.node_id
WHERE rollouts.state IN ('running', 'paused') AND (nodes.pool = projects.pool OR runs.action = 'stop')
  AND ((runs.state = 'queued' AND runs.due_at IS NOT NULL) OR (runs.state = 'allocated' AND runs.candidates IS NOT NULL))
ORDER BY runs.due_at, runs.id;

-- name: NodeLoads :many
SELECT nodes.id, nodes.name, nodes.max_jobs, nodes.cordoned, nodes.unreachable, coalesce(nodes.facts->>'dry_run' = 'true', false)::boolean AS dry_run,
       array(SELECT rollouts.project_id FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
             WHERE runs.node_id = nodes.id AND runs.state IN ('allocated', 'running') AND rollouts.state <> 'canceling')::bigint[] AS projects,
       array(SELECT rollouts.project_id FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
             WHERE runs.node_id = nodes.id AND runs.state = 'running' AND rollouts.state = 'canceling')::bigint[] AS canceling
FROM nodes WHERE nodes.id = ANY (@ids::text[]);

-- name: PlaceRun :execrows
-- A run that has started never moves, and none goes back to a node that it has left.
UPDATE runs SET node_id = @node::text, candidates = array_remove(candidates, @node::text)
WHERE id = @id AND state IN ('queued', 'allocated');

-- name: OfferedRuns :many
SELECT runs.id, runs.node_id, runs.term, runs.state, runs.action, runs.follower, runs.proposal_id, rollouts.generation, rollouts.cause,
       rollouts.state AS rollout_state, rollouts.kill, proposals.digest
FROM runs
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = runs.proposal_id
WHERE runs.state IN ('allocated', 'running') AND runs.term = (SELECT term FROM leadership) ORDER BY rollouts.generation;

-- name: LockRuns :many
SELECT sqlc.embed(runs), rollouts.project_id, rollouts.generation, rollouts.state AS rollout_state,
       rollouts.proposal_id, rollouts.cause, proposals.digest, proposals.commit,
       projects.org, projects.name AS project, nodes.name AS node, nodes.pool
FROM runs
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = runs.proposal_id
JOIN projects ON projects.id = rollouts.project_id
JOIN nodes ON nodes.id = runs.node_id
WHERE runs.id = ANY (@ids::text[]) ORDER BY runs.id FOR NO KEY UPDATE OF runs;

-- name: StartRuns :exec
UPDATE runs SET state = 'running', started_at = clock_timestamp()
WHERE id = ANY (@ids::text[]) AND state = 'allocated';

-- name: EndRun :exec
UPDATE runs SET state = $2, detail = $3, ended_at = clock_timestamp() WHERE id = $1 AND ended_at IS NULL;

-- name: NoteReported :exec
UPDATE runs SET reported = @reported::run_state, dry_run = @dry_run, untouched = @untouched WHERE id = @id AND reported IS NULL;

-- name: NoteAway :execrows
UPDATE runs SET away_until = clock_timestamp() + make_interval(secs => @seconds::float8)
WHERE id = @id AND node_id = @node_id AND state = 'running';

-- name: PutResults :exec
INSERT INTO run_results (run_id, tasks) VALUES ($1, $2);

-- name: ListResults :many
SELECT nodes.name AS node, run_results.tasks FROM run_results
JOIN runs ON runs.id = run_results.run_id
JOIN nodes ON nodes.id = runs.node_id
WHERE runs.rollout_id = $1 ORDER BY nodes.name;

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
JOIN proposals ON proposals.id = runs.proposal_id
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

-- name: CreateImportedRun :exec
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, effect, detail, offline, broken, wave, state, reported, due_at, started_at, ended_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, true, false, 1, $8, $8, now(), now(), now());
