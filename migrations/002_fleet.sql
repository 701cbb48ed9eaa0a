-- +goose Up

CREATE TABLE pools (
    org  text NOT NULL REFERENCES orgs,
    name text COLLATE "C" NOT NULL,
    vars string_map NOT NULL DEFAULT '{}',
    -- The age key pair for the secrets of its nodes. The private half is encrypted to the master key.
    recipient       text NOT NULL,
    sealed_identity bytea NOT NULL,
    PRIMARY KEY (org, name)
);

CREATE TABLE pool_tokens (
    id          token_id PRIMARY KEY,
    org         text NOT NULL,
    pool        text COLLATE "C" NOT NULL,
    hash        bytea NOT NULL UNIQUE,
    description text NOT NULL,
    labels      string_map NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL,
    FOREIGN KEY (org, pool) REFERENCES pools
);

CREATE TABLE nodes (
    id          node_id PRIMARY KEY,
    org         text NOT NULL,
    pool        text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    public_key  bytea NOT NULL,
    labels      string_map NOT NULL,
    vars        string_map NOT NULL DEFAULT '{}',
    facts       jsonb NOT NULL DEFAULT '{}',
    version     text NOT NULL DEFAULT '',
    enrolled_at timestamptz NOT NULL DEFAULT now(),
    -- When its latest link came up.
    linked_at   timestamptz NOT NULL DEFAULT now(),
    -- The leader has seen it without a link for longer than the node timeout.
    unreachable boolean NOT NULL DEFAULT false,
    UNIQUE (org, name),
    FOREIGN KEY (org, pool) REFERENCES pools
);
