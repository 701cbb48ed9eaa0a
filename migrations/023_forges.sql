-- +goose Up

CREATE TYPE forge_kind AS ENUM ('none', 'github', 'gitlab', 'gitea');
CREATE TYPE forge_topic AS ENUM ('statuses', 'comments');

-- The address and the repository are empty where they follow from the project's repository.
ALTER TABLE projects ADD COLUMN forge_kind forge_kind NOT NULL DEFAULT 'none',
    ADD COLUMN forge_api text NOT NULL DEFAULT '',
    ADD COLUMN forge_repository text NOT NULL DEFAULT '';

ALTER TABLE credentials DROP CONSTRAINT credentials_kind_check,
    ADD CONSTRAINT credentials_kind_check CHECK (kind IN ('https', 'ssh', 'registry', 'forge'));

-- A project with a forge has one row for each topic, so that a slow plan delays no status.
CREATE TABLE forge_duties (
    project_id bigint NOT NULL REFERENCES projects,
    topic      forge_topic NOT NULL,
    -- The log is the queue, and this is the place in it.
    after      bigint NOT NULL,
    -- Rises when the project's settings or credentials change.
    settings   bigint NOT NULL DEFAULT 0,
    -- When a round is due even without a new receipt.
    due_at     timestamptz,
    not_before timestamptz NOT NULL DEFAULT now(),
    failures   integer NOT NULL DEFAULT 0,
    error      text NOT NULL DEFAULT '',
    PRIMARY KEY (project_id, topic)
);

-- A hash of the status that the forge is known to show. There is no row while that is in doubt.
CREATE TABLE commit_statuses (
    project_id bigint NOT NULL REFERENCES projects,
    commit     text NOT NULL,
    posted     digest NOT NULL,
    PRIMARY KEY (project_id, commit)
);

CREATE TABLE pull_requests (
    project_id  bigint NOT NULL REFERENCES projects,
    number      bigint NOT NULL,
    -- The head commit that a requester last asked a plan for, and how often anyone has asked.
    asked_head  text NOT NULL DEFAULT '',
    asks        bigint NOT NULL DEFAULT 0,
    -- A hash of the head, the base branch and the app's paths when the changed files were read. Then whether the app's
    -- are among them, and when to read them once more.
    listed_for  text NOT NULL DEFAULT '',
    touches     boolean NOT NULL DEFAULT false,
    relist_at   timestamptz,
    -- What the comment is to say, and all that this was worked out from.
    body        text NOT NULL DEFAULT '',
    basis       text NOT NULL DEFAULT '',
    -- The forge is known to show the body.
    posted      boolean NOT NULL DEFAULT false,
    failures    integer NOT NULL DEFAULT 0,
    error       text NOT NULL DEFAULT '',
    not_before  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, number)
);
