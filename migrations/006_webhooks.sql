-- +goose Up

CREATE DOMAIN webhook_format AS text CHECK (VALUE IN ('json', 'teams', 'mattermost', 'discord'));

CREATE TABLE webhook_addresses (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    allowed   text[] NOT NULL
);
INSERT INTO webhook_addresses (allowed) VALUES ('{}');

CREATE TABLE webhooks (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    org      text NOT NULL REFERENCES orgs,
    name     text COLLATE "C" NOT NULL,
    host     text NOT NULL,
    -- The URL and the signing key, encrypted to the master key.
    sealed   bytea NOT NULL,
    format   webhook_format NOT NULL,
    project  text NOT NULL,
    kinds    text[] NOT NULL,
    all_orgs boolean NOT NULL,
    created_by text NOT NULL,
    -- The log is the queue, and this is the place in it.
    after    bigint NOT NULL,
    failures integer NOT NULL DEFAULT 0,
    error    text NOT NULL DEFAULT '',
    failing_since timestamptz,
    retry_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (org, name)
);
