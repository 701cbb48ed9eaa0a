-- +goose Up

-- The commits whose status a forge has refused. Each is tried again by itself, so that the log is read on past it.
CREATE TABLE refused_statuses (
    project_id bigint NOT NULL REFERENCES projects,
    commit     text NOT NULL,
    -- The settings of the duty that was refused. Under others, it is due at once.
    settings   bigint NOT NULL,
    failures   integer NOT NULL,
    error      text NOT NULL,
    since      timestamptz NOT NULL,
    not_before timestamptz NOT NULL,
    PRIMARY KEY (project_id, commit)
);
