-- +goose Up

CREATE DOMAIN digest AS text CHECK (VALUE ~ '^sha256:[0-9a-f]{64}$');
CREATE DOMAIN user_name AS text;
CREATE DOMAIN token_id AS text;
CREATE DOMAIN node_id AS text;
CREATE DOMAIN proposal_id AS text;
CREATE DOMAIN run_id AS text;
CREATE DOMAIN role_name AS text CHECK (VALUE IN ('viewer', 'requester', 'approver', 'admin', 'on_call', 'break_glass'));
CREATE DOMAIN string_map AS jsonb CHECK (jsonb_typeof(VALUE) = 'object');

CREATE TABLE installation (
    singleton  boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    id         text NOT NULL,
    -- The private keys, encrypted to the master key.
    sealed_keys bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- Kept here and not in etcd, so that terms rise even if etcd is wiped.
CREATE TABLE leadership (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    term      bigint NOT NULL
);
INSERT INTO leadership (term) VALUES (0);

CREATE TABLE orgs (
    name text PRIMARY KEY,
    -- Rises with every change to the org's projects, grants or node labels.
    -- A dispatch commits only under the version that the gate checked.
    settings_version bigint NOT NULL DEFAULT 1,
    second_admin boolean NOT NULL DEFAULT false
);

CREATE TABLE users (
    name       user_name PRIMARY KEY,
    -- It acts for the people who have linked to it, and never approves as itself.
    bot        boolean NOT NULL,
    emails     text[] NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE grants (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_name user_name NOT NULL REFERENCES users,
    role      role_name NOT NULL,
    org       text NOT NULL REFERENCES orgs,
    -- Empty for the whole org.
    project   text NOT NULL,
    UNIQUE (user_name, org, project, role)
);
CREATE INDEX grants_by_scope ON grants (org, project, role);

-- Whom a bot may act for. Until a person has taken it up, a link is only a code.
CREATE TABLE bot_links (
    bot       user_name NOT NULL REFERENCES users,
    -- What the bot knows the person as.
    handle    text NOT NULL,
    user_name text REFERENCES users,
    code_hash bytea UNIQUE,
    asked_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (bot, handle)
);

CREATE TABLE groups (
    org     text NOT NULL REFERENCES orgs,
    name    text COLLATE "C" NOT NULL,
    members text[] NOT NULL,
    PRIMARY KEY (org, name)
);

-- Changes that loosen the gate, and wait for a second admin to make them too.
CREATE TABLE loosenings (
    org      text NOT NULL REFERENCES orgs,
    digest   digest NOT NULL,
    asked_by user_name NOT NULL REFERENCES users,
    asked_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org, digest)
);

CREATE TABLE tokens (
    id          token_id PRIMARY KEY,
    user_name   user_name NOT NULL REFERENCES users,
    hash        bytea NOT NULL UNIQUE,
    description text NOT NULL,
    -- Who issued it or, if its user made it with another token, who issued that one.
    created_by  text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL,
    revoked_at  timestamptz
);
CREATE INDEX tokens_by_user ON tokens (user_name, id);

CREATE TABLE idempotency_keys (
    user_name  user_name NOT NULL REFERENCES users,
    key        text NOT NULL,
    -- Both are encrypted to the master key: they may hold a secret.
    request    bytea NOT NULL,
    response   bytea,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_name, key)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
