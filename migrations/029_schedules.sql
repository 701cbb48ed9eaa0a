-- +goose Up

-- The deploy whose runbooks a project's schedules were last read from. It spares the leader from decoding revisions.
CREATE TABLE schedule_sources (
    project_id  bigint PRIMARY KEY REFERENCES projects,
    proposal_id text NOT NULL
);

-- Its times are by the leader's clock.
CREATE TABLE schedules (
    project_id bigint NOT NULL REFERENCES projects,
    runbook    text COLLATE "C" NOT NULL,
    cron       text NOT NULL,
    zone       text NOT NULL,
    -- These are a schedule.Timer.
    awaited_at timestamptz NOT NULL,
    excused_at timestamptz,
    -- What keeps the awaited run from starting, if its time has come.
    waits_for  text NOT NULL DEFAULT '',
    -- When the timer was set. A clock that shows less has gone back.
    set_at     timestamptz NOT NULL,
    -- Why it is failing. A success in a later generation of the project ends that.
    trouble            text NOT NULL DEFAULT '',
    trouble_since      timestamptz,
    trouble_generation bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (project_id, runbook),
    CHECK ((trouble = '') = (trouble_since IS NULL))
);

CREATE DOMAIN scheduled_state AS text CHECK (VALUE IN ('started', 'overtaken', 'succeeded', 'failed', 'missed'));

-- The proposal that was opened for a due time. These outlive their schedule, so that a due time never has a second run.
CREATE TABLE scheduled_runs (
    proposal_id proposal_id PRIMARY KEY REFERENCES proposals,
    project_id  bigint NOT NULL REFERENCES projects,
    runbook     text COLLATE "C" NOT NULL,
    due_at      timestamptz NOT NULL,
    opened_at   timestamptz NOT NULL,
    state       scheduled_state NOT NULL DEFAULT 'started'
);
CREATE INDEX scheduled_runs_by_time ON scheduled_runs (project_id, runbook, due_at);
-- A proposal that a deploy overtook has called no node.
CREATE UNIQUE INDEX one_run_for_a_due_time ON scheduled_runs (project_id, runbook, due_at) WHERE state <> 'overtaken';
CREATE UNIQUE INDEX one_scheduled_run_at_a_time ON scheduled_runs (project_id, runbook) WHERE state = 'started';

-- A chat that hears of unhealthy apps also hears of failing schedules.
UPDATE webhooks SET kinds = kinds || ARRAY['schedule.failing', 'schedule.recovered']
WHERE format <> 'json' AND kinds && ARRAY['health', 'health.summary'];
