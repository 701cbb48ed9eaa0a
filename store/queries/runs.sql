-- name: CreateRuns :copyfrom
INSERT INTO runs (id, rollout_id, node_id, proposal_id, follower, action, offline, broken, wave, effect, candidates, undo)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: CreateDueRuns :exec
-- As CreateRuns and then MakeRunsDue.
WITH opened AS (
    INSERT INTO runs (id, rollout_id, node_id, proposal_id, follower, action, undo, offline, broken, wave, effect,
                      due_at, replaced_id, state, term, offered_at)
    SELECT due.id, @rollout_id::bigint, due.node_id, due.proposal_id, due.follower, due.action, due.undo, due.offline, due.broken,
           @wave::integer, due.effect, clock_timestamp(),
           (SELECT run_id FROM desired_state WHERE desired_state.project_id = @project_id::bigint
                AND desired_state.node_id = due.node_id AND due.action IN ('apply', 'stop')),
           CASE WHEN due.offered THEN 'allocated' ELSE 'queued' END::run_state,
           CASE WHEN due.offered THEN @term::bigint ELSE 0 END,
           CASE WHEN due.offered THEN clock_timestamp() END
    FROM (SELECT unnest(@ids::text[]) AS id, unnest(@nodes::text[]) AS node_id, unnest(@proposals::text[]) AS proposal_id,
                 unnest(@followers::bytea[]) AS follower, unnest(@actions::text[]) AS action, unnest(@undos::boolean[]) AS undo,
                 unnest(@offline::boolean[]) AS offline, unnest(@broken::boolean[]) AS broken, unnest(@effects::text[]) AS effect,
                 unnest(@offered::boolean[]) AS offered) due
    RETURNING runs.id, runs.node_id, runs.action
)
INSERT INTO desired_state (project_id, node_id, run_id) SELECT @project_id::bigint, node_id, id FROM opened WHERE action IN ('apply', 'stop')
ON CONFLICT (project_id, node_id) DO UPDATE SET run_id = excluded.run_id;

-- name: NodesForRuns :many
-- What ListRuns has of each node.
SELECT id, name, unreachable, cordoned, linked_at, (removed_at IS NOT NULL)::boolean AS removed,
       (nodes.pool <> (SELECT pool FROM projects WHERE projects.id = @project_id))::boolean AS other_pool
FROM nodes WHERE nodes.id = ANY (@ids::text[]);

-- name: ListRuns :many
SELECT sqlc.embed(runs), nodes.name AS node, nodes.unreachable, nodes.cordoned, nodes.linked_at, (nodes.pool <> projects.pool)::boolean AS other_pool,
       (rollouts.cause IN ('rollback', 'catch_up') AND (SELECT partial FROM proposals WHERE id = runs.proposal_id))::boolean AS partial,
       -- A job for any node counts as that once none of its candidates is left.
       (nodes.removed_at IS NOT NULL AND NOT EXISTS (
           SELECT FROM nodes candidate WHERE candidate.id = ANY (runs.candidates) AND candidate.removed_at IS NULL))::boolean AS removed
FROM runs JOIN nodes ON nodes.id = runs.node_id JOIN rollouts ON rollouts.id = runs.rollout_id JOIN projects ON projects.id = rollouts.project_id
WHERE rollout_id = $1 ORDER BY wave, runs.offline, nodes.name;

-- name: ShowRuns :many
SELECT runs.id, nodes.name AS node, runs.proposal_id, runs.action, runs.undo, runs.wave, runs.state, runs.detail,
       runs.dry_run, runs.forgotten, runs.output_size, runs.started_at, runs.ended_at,
       (runs.due_at IS NOT NULL)::boolean AS due, (runs.candidates IS NOT NULL AND runs.offered_at IS NULL)::boolean AS has_no_node,
       proposals.version
FROM runs JOIN nodes ON nodes.id = runs.node_id JOIN proposals ON proposals.id = runs.proposal_id
WHERE rollout_id = $1 ORDER BY wave, runs.offline, nodes.name;

-- name: LockActiveRuns :exec
SELECT FROM runs WHERE rollout_id = $1 AND ended_at IS NULL ORDER BY id FOR NO KEY UPDATE;

-- name: OfferRuns :many
-- It locks their rollouts first, and returns those.
WITH locked AS MATERIALIZED (
    SELECT id FROM rollouts WHERE id = ANY (ARRAY(SELECT rollout_id FROM runs WHERE runs.id = ANY (@ids::text[])))
    ORDER BY id FOR NO KEY UPDATE
), offered AS (
    UPDATE runs SET term = @term, offered_at = clock_timestamp(),
        state = CASE WHEN state = 'queued' THEN 'allocated' ELSE state END
    WHERE runs.id = ANY (@ids::text[]) AND ended_at IS NULL AND (SELECT count(*) FROM locked) > 0
)
SELECT id FROM locked;

-- name: MakeRunsDue :exec
-- Makes its runs due and desired, and offers those that have a slot. Each row is written once.
WITH opened AS (
    UPDATE runs SET due_at = clock_timestamp(),
        replaced_id = (SELECT run_id FROM desired_state
                       WHERE project_id = @project_id AND desired_state.node_id = runs.node_id AND runs.action IN ('apply', 'stop')),
        state = CASE WHEN wave.offered THEN 'allocated' ELSE runs.state END,
        term = CASE WHEN wave.offered THEN @term::bigint ELSE runs.term END,
        offered_at = CASE WHEN wave.offered THEN clock_timestamp() END
    FROM (SELECT unnest(@ids::text[]) AS id, unnest(@offered::boolean[]) AS offered) wave
    WHERE runs.id = wave.id RETURNING runs.id, runs.node_id, runs.action
)
INSERT INTO desired_state (project_id, node_id, run_id) SELECT @project_id, node_id, id FROM opened WHERE action IN ('apply', 'stop')
ON CONFLICT (project_id, node_id) DO UPDATE SET run_id = excluded.run_id;

-- name: LockAllocation :exec
SELECT pg_advisory_xact_lock(hashtext('countersign allocation'));

-- name: RunsToAllocate :many
-- Those that wait for a slot, and jobs that can still move. Oldest first.
SELECT runs.id, runs.node_id, runs.state, runs.action, runs.candidates, runs.rollout_id, rollouts.project_id,
       (SELECT train_id IS NOT NULL FROM proposals WHERE proposals.id = rollouts.proposal_id)::boolean AS in_train
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN projects ON projects.id = rollouts.project_id JOIN nodes ON nodes.id = runs.node_id
WHERE rollouts.state IN ('running', 'paused') AND (nodes.pool = projects.pool OR runs.action = 'stop')
  AND ((runs.state = 'queued' AND runs.due_at IS NOT NULL) OR (runs.state = 'allocated' AND runs.candidates IS NOT NULL))
ORDER BY runs.due_at, runs.id;

-- name: NodeLoads :many
SELECT nodes.id, nodes.name, nodes.max_jobs, nodes.cordoned, nodes.unreachable, coalesce(nodes.facts->>'dry_run' = 'true', false)::boolean AS dry_run,
       load.projects::bigint[] AS projects, load.canceling::bigint[] AS canceling
FROM nodes, LATERAL (
    SELECT array_agg(rollouts.project_id) FILTER (WHERE rollouts.state <> 'canceling') AS projects,
           array_agg(rollouts.project_id) FILTER (WHERE rollouts.state = 'canceling' AND runs.state = 'running') AS canceling
    FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id WHERE runs.node_id = nodes.id AND runs.state IN ('allocated', 'running')
) load
WHERE nodes.id = ANY (@ids::text[]);

-- name: PlaceRun :execrows
-- A run that has started never moves, and none goes back to a node that it has left.
UPDATE runs SET node_id = @node::text, candidates = array_remove(candidates, @node::text)
WHERE id = @id AND state IN ('queued', 'allocated');

-- name: OfferedRuns :many
-- Those of some rollouts or of all, and those of some nodes.
SELECT runs.id, runs.node_id, runs.term, runs.state, runs.action, runs.undo, runs.follower,
       runs.proposal_id, rollouts.generation, rollouts.cause,
       rollouts.state AS rollout_state, rollouts.kill, (SELECT digest FROM proposals WHERE proposals.id = runs.proposal_id) AS digest
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE (runs.rollout_id = ANY (CASE WHEN @all_rollouts::boolean THEN ARRAY(SELECT id FROM rollouts WHERE ended_at IS NULL) ELSE @rollouts::bigint[] END)
       OR runs.node_id = ANY (@nodes::text[])) AND rollouts.ended_at IS NULL
  AND runs.state IN ('allocated', 'running') AND runs.term = (SELECT term FROM leadership) ORDER BY rollouts.generation;

-- name: SelectRunsForUpdate :many
SELECT sqlc.embed(runs), rollouts.project_id, rollouts.generation, rollouts.state AS rollout_state,
       rollouts.proposal_id, rollouts.cause, proposals.digest, proposals.commit, proposals.version, proposals.train_id,
       proposals.operation, proposals.scheduled,
       projects.org, projects.name AS project, projects.original_name, nodes.name AS node, nodes.pool,
       -- A stop on a node that never got the app leaves nothing behind.
       (CASE WHEN runs.action = 'stop' AND NOT runs.undo THEN EXISTS (
           SELECT FROM runs earlier JOIN rollouts its ON its.id = earlier.rollout_id
           WHERE earlier.node_id = runs.node_id AND its.project_id = rollouts.project_id AND earlier.action = 'apply'
             AND earlier.started_at IS NOT NULL AND NOT earlier.dry_run
             AND (earlier.state = 'succeeded' OR NOT earlier.untouched)
       ) ELSE false END)::boolean AS has_app_to_stop
FROM runs
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = runs.proposal_id
JOIN projects ON projects.id = rollouts.project_id
JOIN nodes ON nodes.id = runs.node_id
WHERE runs.id = ANY (@ids::text[]) ORDER BY runs.id FOR NO KEY UPDATE OF runs;

-- name: StartRuns :exec
UPDATE runs SET state = 'running', started_at = clock_timestamp()
WHERE id = ANY (@ids::text[]) AND state = 'allocated';

-- name: EndRuns :exec
UPDATE runs SET state = ending.state::run_state, detail = ending.detail, ended_at = clock_timestamp()
FROM (SELECT unnest(@ids::text[]) AS id, unnest(@states::text[]) AS state, unnest(@details::text[]) AS detail) ending
WHERE runs.id = ending.id AND ended_at IS NULL;

-- name: NoteRefused :exec
-- The node would not take the call. That is the one way for it to report a skip.
UPDATE runs SET reported = 'skipped' WHERE id = $1 AND state = 'allocated';

-- name: NoteOutcomes :exec
-- A run that was lost stays so.
WITH outcome AS (
    SELECT unnest(@ids::text[]) AS id, unnest(@states::text[])::run_state AS state, unnest(@details::text[]) AS detail,
           unnest(@dry_runs::boolean[]) AS dry_run, unnest(@untouched::boolean[]) AS untouched, unnest(@tasks::text[]) AS tasks,
           unnest(@positions::bigint[]) AS position, unnest(@output::bytea[]) AS output,
           unnest(@forgotten::boolean[]) AS forgotten
), results AS (
    INSERT INTO run_results (run_id, tasks) SELECT id, tasks::json FROM outcome WHERE tasks <> ''
), tails AS (
    INSERT INTO run_output (run_id, position, data) SELECT id, position, output FROM outcome WHERE output <> ''
)
UPDATE runs SET reported = outcome.state, dry_run = outcome.dry_run, untouched = outcome.untouched,
    forgotten = outcome.forgotten, output_size = outcome.position + octet_length(outcome.output),
    state = CASE WHEN ended_at IS NULL THEN outcome.state ELSE runs.state END,
    detail = CASE WHEN ended_at IS NULL THEN outcome.detail ELSE runs.detail END,
    ended_at = coalesce(ended_at, clock_timestamp())
FROM outcome WHERE runs.id = outcome.id;

-- name: NoteAway :execrows
UPDATE runs SET away_until = clock_timestamp() + make_interval(secs => @seconds::float8)
WHERE id = @id AND node_id = @node_id AND state = 'running';

-- name: ListResults :many
SELECT nodes.name AS node, run_results.tasks FROM run_results
JOIN runs ON runs.id = run_results.run_id
JOIN nodes ON nodes.id = runs.node_id
WHERE runs.rollout_id = $1 ORDER BY nodes.name;

-- name: RecordsOfSuccesses :many
-- What a project's real, successful runs with these effects have recorded of these kinds of task. It goes by
-- effects, since a proposal that had nothing to do has no runs of its own.
SELECT DISTINCT (task->>'key')::text AS key, (task->>'kind')::text AS kind,
       coalesce(task->>'hash', '')::text AS hash, coalesce(task->>'status', '')::text AS status
FROM projects JOIN rollouts ON rollouts.project_id = projects.id JOIN runs ON runs.rollout_id = rollouts.id
JOIN run_results ON run_results.run_id = runs.id, json_array_elements(run_results.tasks) task
WHERE projects.org = @org AND projects.original_name = @project AND NOT rollouts.is_operation AND runs.effect::text = ANY (@effects::text[])
  AND runs.action IN ('apply', 'before') AND runs.state = 'succeeded' AND NOT runs.dry_run
  AND task->>'kind' = ANY (@kinds::text[]);

-- name: BeforeRuns :many
-- Those of a proposal's tries that may have changed something. One that is lost has no results.
SELECT nodes.name AS node, run_results.tasks
FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id JOIN nodes ON nodes.id = runs.node_id
LEFT JOIN run_results ON run_results.run_id = runs.id
WHERE rollouts.proposal_id = $1 AND runs.action = 'before' AND runs.started_at IS NOT NULL AND NOT runs.dry_run
  AND (runs.state = 'succeeded' OR NOT runs.untouched)
ORDER BY rollouts.generation;

-- name: LockTaskStates :many
SELECT project_id, node_id, generation, tasks FROM task_states
WHERE (project_id, node_id) IN (SELECT unnest(@projects::bigint[]), unnest(@nodes::text[])) ORDER BY project_id, node_id FOR UPDATE;

-- name: PutTaskStates :exec
-- A late outcome does not overwrite a later rollout's.
INSERT INTO task_states (project_id, node_id, generation, tasks)
SELECT unnest(@projects::bigint[]), unnest(@nodes::text[]), unnest(@generations::bigint[]), unnest(@tasks::text[])::json
ON CONFLICT (project_id, node_id) DO UPDATE SET generation = excluded.generation, tasks = excluded.tasks WHERE task_states.generation < excluded.generation;

-- name: ListTaskStates :many
SELECT node_id, tasks FROM task_states WHERE project_id = $1;

-- name: RunRevision :one
-- The revision of a run that this node has started and not yet reported on.
SELECT revisions.digest, revisions.body, proposals.project_id, runs.action, runs.undo, runs.follower FROM runs
JOIN proposals ON proposals.id = runs.proposal_id JOIN revisions ON revisions.digest = proposals.digest
WHERE runs.id = $1 AND runs.node_id = $2 AND runs.started_at IS NOT NULL AND runs.reported IS NULL;

-- name: AppendOutput :many
-- It takes at most one piece for a run, and returns the size from which its node is to go on.
-- At any other position than the end, a piece is a repeat.
WITH locked AS (
    SELECT runs.id, runs.output_size, piece.step, CASE WHEN runs.output_size = piece.position THEN piece.data ELSE '' END AS added
    FROM (SELECT unnest(@ids::text[]) AS id, unnest(@nodes::text[]) AS node_id, unnest(@positions::bigint[]) AS position,
                 unnest(@data::bytea[]) AS data, unnest(@steps::text[]) AS step) piece
    JOIN runs ON runs.id = piece.id AND runs.node_id = piece.node_id
    WHERE runs.started_at IS NOT NULL AND runs.reported IS NULL ORDER BY runs.id FOR NO KEY UPDATE OF runs
), stored AS (
    INSERT INTO run_output (run_id, position, data) SELECT id, output_size, added FROM locked WHERE added <> ''
)
UPDATE runs SET output_size = locked.output_size + octet_length(locked.added),
    detail = CASE WHEN state = 'running' THEN locked.step ELSE detail END
FROM locked WHERE runs.id = locked.id RETURNING runs.id, runs.node_id, runs.output_size;

-- name: ReadOutput :many
SELECT position, data FROM run_output WHERE run_id = $1 AND position >= $2 ORDER BY position LIMIT 64;

-- name: CreateImportedRun :exec
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, effect, detail, offline, broken, wave, state, reported,
                  forgotten, due_at, started_at, ended_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, true, false, 1, $8, $8, $9, now(), now(), now());

-- name: FirstFailures :many
-- The run of each of these rollouts that failed first, or was lost.
SELECT DISTINCT ON (runs.rollout_id) runs.rollout_id, nodes.name AS node, runs.detail
FROM runs JOIN nodes ON nodes.id = runs.node_id
WHERE runs.rollout_id = ANY (@rollout_ids::bigint[]) AND runs.state IN ('failed', 'lost')
ORDER BY runs.rollout_id, runs.ended_at, nodes.name;
