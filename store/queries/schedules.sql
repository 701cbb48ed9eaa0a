-- name: OutdatedSchedules :many
-- The projects whose schedules are not those of what is deployed. With nothing deployed, the ID and the digest are empty.
SELECT sqlc.embed(projects), coalesce(deployed.id, '')::text AS proposal_id, coalesce(deployed.digest, '')::text AS digest
FROM projects
LEFT JOIN last_successes ON last_successes.project_id = projects.id
LEFT JOIN proposals deployed ON deployed.id = last_successes.proposal_id AND deployed.kind = 'apply' AND projects.archived_at IS NULL
LEFT JOIN schedule_sources ON schedule_sources.project_id = projects.id
WHERE coalesce(deployed.id, '') <> coalesce(schedule_sources.proposal_id, '');

-- name: SetScheduleSource :exec
INSERT INTO schedule_sources (project_id, proposal_id) VALUES ($1, $2)
ON CONFLICT (project_id) DO UPDATE SET proposal_id = excluded.proposal_id;

-- name: PutSchedule :exec
-- A schedule that has not changed keeps its timer, so a deploy loses no due time.
INSERT INTO schedules (project_id, runbook, cron, zone, awaited_at, set_at) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (project_id, runbook) DO UPDATE
SET cron = excluded.cron, zone = excluded.zone, awaited_at = excluded.awaited_at, excused_at = NULL, waits_for = '', set_at = excluded.set_at
WHERE (schedules.cron, schedules.zone) <> (excluded.cron, excluded.zone);

-- name: DeleteOtherSchedules :many
DELETE FROM schedules WHERE project_id = @project_id AND runbook <> ALL (@kept::text[]) RETURNING *;

-- name: LockSchedule :one
SELECT * FROM schedules WHERE project_id = $1 AND runbook = $2 FOR UPDATE;

-- name: DueSchedules :many
-- Those whose time has come, or whose timer was set by a later clock. One that a deploy has outdated waits to be read anew.
SELECT sqlc.embed(schedules), sqlc.embed(projects),
       coalesce((SELECT own.proposal_id FROM scheduled_runs own
                 WHERE own.project_id = schedules.project_id AND own.runbook = schedules.runbook AND own.state = 'started'), '')::text AS own_run,
       ARRAY(SELECT past.due_at FROM scheduled_runs past
             WHERE past.project_id = schedules.project_id AND past.runbook = schedules.runbook AND past.state <> 'overtaken'
               AND past.due_at >= schedules.awaited_at AND past.due_at <= sqlc.arg(now))::timestamptz[] AS started
FROM schedules JOIN projects ON projects.id = schedules.project_id
JOIN schedule_sources ON schedule_sources.project_id = schedules.project_id
WHERE (schedules.awaited_at <= sqlc.arg(now) OR schedules.set_at - interval '1 minute' > sqlc.arg(now)) AND projects.archived_at IS NULL
  AND schedule_sources.proposal_id = (SELECT last_successes.proposal_id FROM last_successes WHERE last_successes.project_id = projects.id)
ORDER BY schedules.awaited_at, schedules.project_id, schedules.runbook;

-- name: SetScheduleTimer :execrows
UPDATE schedules SET awaited_at = @awaited_at, excused_at = @excused_at, waits_for = @waits_for, set_at = @set_at
WHERE project_id = @project_id AND runbook = @runbook AND awaited_at = @was_awaited_at;

-- name: SetScheduleTrouble :exec
UPDATE schedules SET trouble = $3, trouble_since = $4, trouble_generation = $5 WHERE project_id = $1 AND runbook = $2;

-- name: MendedSchedules :many
-- Those in trouble whose runbook has since succeeded, whoever ran it.
SELECT schedules.runbook, sqlc.embed(proposals), sqlc.embed(projects)
FROM schedules JOIN projects ON projects.id = schedules.project_id
JOIN proposals ON proposals.id = (
    SELECT later.proposal_id FROM rollouts later JOIN proposals its ON its.id = later.proposal_id
    WHERE later.project_id = schedules.project_id AND later.generation > schedules.trouble_generation
      AND later.state = 'succeeded' AND its.operation = 'runbook ' || schedules.runbook
    ORDER BY later.generation DESC LIMIT 1)
WHERE schedules.trouble <> '';

-- name: AddScheduledRun :exec
INSERT INTO scheduled_runs (proposal_id, project_id, runbook, due_at, opened_at) VALUES ($1, $2, $3, $4, $5);

-- name: EndedScheduledRuns :many
-- Those whose end has yet to be noted, each with its rollout if it had one.
SELECT sqlc.embed(scheduled_runs), sqlc.embed(proposals), sqlc.embed(projects),
       coalesce(rollouts.state::text, '')::text AS rollout_state, coalesce(rollouts.detail, '')::text AS rollout_detail,
       coalesce((SELECT runs.detail FROM runs WHERE runs.rollout_id = rollouts.id AND runs.state IN ('failed', 'lost')
                 ORDER BY runs.ended_at, runs.id LIMIT 1), '')::text AS first_failure,
       coalesce(rollouts.generation, projects.generation)::bigint AS generation,
       (SELECT count(*) FROM scheduled_runs earlier
        WHERE earlier.project_id = scheduled_runs.project_id AND earlier.runbook = scheduled_runs.runbook
          AND earlier.due_at = scheduled_runs.due_at AND earlier.state = 'overtaken') AS overtaken
FROM scheduled_runs JOIN proposals ON proposals.id = scheduled_runs.proposal_id JOIN projects ON projects.id = scheduled_runs.project_id
LEFT JOIN rollouts ON rollouts.id = (SELECT max(try.id) FROM rollouts try WHERE try.proposal_id = proposals.id)
WHERE scheduled_runs.state = 'started' AND proposals.closed_at IS NOT NULL AND (rollouts.id IS NULL OR rollouts.ended_at IS NOT NULL);

-- name: EndScheduledRun :execrows
UPDATE scheduled_runs SET state = $2 WHERE proposal_id = $1 AND state = 'started';

-- name: ListSchedules :many
-- Each with the run for its latest due time that had one.
SELECT sqlc.embed(schedules), latest.proposal_id, latest.due_at, coalesce(latest.state, '')::text AS state
FROM schedules LEFT JOIN scheduled_runs latest ON latest.proposal_id = (
    SELECT run.proposal_id FROM scheduled_runs run
    WHERE run.project_id = schedules.project_id AND run.runbook = schedules.runbook AND run.state <> 'overtaken'
    ORDER BY run.due_at DESC LIMIT 1)
WHERE schedules.project_id = ANY (@project_ids::bigint[])
ORDER BY schedules.runbook;

-- name: ScheduleGauges :many
SELECT projects.org, projects.name, schedules.runbook, (schedules.trouble <> '')::boolean AS failing, schedules.awaited_at
FROM schedules JOIN projects ON projects.id = schedules.project_id;

-- name: UnaccountedRuns :many
-- A runbook's runs that were given up for lost, and whose nodes have not said since how they ended. Newest first.
SELECT runs.proposal_id, nodes.name AS node, rollouts.pace, runs.started_at::timestamptz AS started_at, clock_timestamp()::timestamptz AS now
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id JOIN proposals ON proposals.id = runs.proposal_id JOIN nodes ON nodes.id = runs.node_id
WHERE runs.state = 'lost' AND runs.reported IS NULL AND runs.started_at IS NOT NULL AND nodes.removed_at IS NULL
  AND rollouts.project_id = @project_id AND proposals.operation = 'runbook ' || @runbook::text
ORDER BY runs.started_at DESC;
