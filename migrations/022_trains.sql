-- +goose Up

CREATE DOMAIN train_id AS text COLLATE "C";
CREATE TYPE train_state AS ENUM ('pending', 'approved', 'running', 'paused', 'rolling_back',
    'succeeded', 'failed', 'canceled', 'rejected', 'withdrawn', 'expired', 'stale');

-- A train's row changes only under the locks of all its members' projects.
CREATE TABLE trains (
    id            train_id PRIMARY KEY,
    position      bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    org           text NOT NULL REFERENCES orgs,
    digest        digest NOT NULL,
    promotes      train_id REFERENCES trains,
    rolls_back    train_id REFERENCES trains,
    state         train_state NOT NULL DEFAULT 'pending',
    stage         integer NOT NULL DEFAULT 0,
    detail        text NOT NULL DEFAULT '',
    held_reason   text NOT NULL DEFAULT '',
    held_detail   text NOT NULL DEFAULT '',
    -- The latest rollout of any member when the train was last retried.
    retried_after bigint NOT NULL DEFAULT 0,
    -- The projects that were in doubt when it started. A member's success ends that, and still cannot be rolled back.
    in_doubt      bigint[] NOT NULL DEFAULT '{}',
    created_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    started_at    timestamptz,
    ended_at      timestamptz
);
CREATE INDEX unended_trains ON trains (position) WHERE ended_at IS NULL;

ALTER TABLE proposals
    ADD train_id train_id REFERENCES trains,
    ADD stage    integer NOT NULL DEFAULT 0,
    ADD CONSTRAINT only_members_have_stages CHECK ((train_id IS NULL) = (stage = 0));
CREATE UNIQUE INDEX one_member_per_project ON proposals (train_id, project_id) WHERE train_id IS NOT NULL;

-- The train that has taken the project's base. Until it ends, no other proposal is dispatched here.
ALTER TABLE projects ADD taken_by train_id REFERENCES trains;
