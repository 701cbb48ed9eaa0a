-- +goose Up

-- A count in the pattern would make the check many times slower.
CREATE DOMAIN digest AS text COLLATE "C" CHECK (octet_length(VALUE) = 71 AND VALUE ~ '^sha256:[0-9a-f]+$');
CREATE DOMAIN user_name AS text;
CREATE DOMAIN token_id AS text;
CREATE DOMAIN node_id AS text COLLATE "C";
CREATE DOMAIN proposal_id AS text COLLATE "C";
CREATE DOMAIN run_id AS text COLLATE "C";
CREATE DOMAIN role_name AS text CHECK (VALUE IN ('viewer', 'requester', 'approver', 'admin', 'on_call', 'break_glass'));
CREATE DOMAIN string_map AS jsonb CHECK (jsonb_typeof(VALUE) = 'object');

CREATE TABLE installation (
    singleton  boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    id         text NOT NULL,
    -- The private keys, encrypted to the master key.
    sealed_keys bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The keys that sign runs' OIDC tokens. Each signs until the next one does.
CREATE TABLE id_token_keys (
    id         text PRIMARY KEY,
    -- Encrypted to the master key.
    sealed     bytea NOT NULL,
    signs_from timestamptz NOT NULL
);

-- Where and by which transaction this row was written. A restored dump has it in another table, from another transaction.
CREATE TABLE home (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    table_id  bigint NOT NULL,
    xact_id   bigint NOT NULL
);

-- Kept here and not in etcd, so that terms rise even if etcd is wiped.
CREATE TABLE leadership (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    term      bigint NOT NULL,
    -- Set by a recovery: no term or generation that was lost with the database is above it.
    floor     bigint NOT NULL DEFAULT 0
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
    -- Who they are to CI systems: "github.com:login".
    accounts   text[] NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT now(),
    disabled_at timestamptz,
    -- The keys that they had signed with by then.
    former_keys text[] NOT NULL DEFAULT '{}'
);

-- A user as the OIDC provider knows them.
CREATE TABLE identities (
    user_name user_name PRIMARY KEY REFERENCES users,
    issuer    text NOT NULL,
    subject   text NOT NULL,
    -- As the provider last confirmed them. None once the identity has lapsed.
    groups    text[] NOT NULL DEFAULT '{}',
    sealed_refresh bytea,
    ask_at    timestamptz NOT NULL DEFAULT now(),
    lapses_at timestamptz NOT NULL DEFAULT now(),
    -- What it gave has been taken away.
    lapsed    boolean NOT NULL DEFAULT false,
    -- The provider has said no, and not merely nothing.
    refused   boolean NOT NULL DEFAULT false,
    UNIQUE (issuer, subject)
);
CREATE INDEX identities_by_lapse ON identities (lapses_at) WHERE NOT lapsed;

-- What a group of the provider gives: a role, or a place in one of ours.
CREATE TABLE mappings (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    org        text NOT NULL REFERENCES orgs,
    sso_group  text NOT NULL,
    role       text NOT NULL,
    project    text NOT NULL,
    group_name text NOT NULL CHECK ((group_name = '') <> (role = '')),
    UNIQUE (sso_group, org, role, project, group_name)
);

CREATE TABLE job_rules (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    org        text NOT NULL REFERENCES orgs,
    project    text NOT NULL,
    system     text NOT NULL CHECK (system IN ('github', 'gitlab')),
    issuer     text NOT NULL,
    repository text NOT NULL,
    claims     string_map NOT NULL,
    created_by text NOT NULL,
    UNIQUE (issuer, org, project, system, repository, claims)
);

CREATE TABLE grants (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_name user_name NOT NULL REFERENCES users,
    role      role_name NOT NULL,
    org       text NOT NULL REFERENCES orgs,
    -- Empty for the whole org.
    project   text NOT NULL,
    -- It comes and goes with a mapping and the provider's word.
    from_sso  boolean NOT NULL,
    UNIQUE (user_name, org, project, role)
);
CREATE INDEX grants_by_scope ON grants (org, project, role);

-- Whom a bot may act for. Until a person has taken it up, a link is only a code.
CREATE TABLE bot_links (
    bot       user_name NOT NULL REFERENCES users,
    -- What the bot knows the person as.
    handle    text NOT NULL,
    user_name text REFERENCES users,
    -- Who issued the token that took it up.
    token_by  text NOT NULL DEFAULT '',
    code_hash bytea UNIQUE,
    asked_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (bot, handle)
);

CREATE TABLE groups (
    org     text NOT NULL REFERENCES orgs,
    name    text COLLATE "C" NOT NULL,
    members text[] NOT NULL,
    -- Those of them who are there by a mapping.
    sso_members text[] NOT NULL,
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
    -- A user or, for a CI job whose account is nobody's, "ci:" and that account.
    user_name   user_name NOT NULL,
    hash        bytea NOT NULL UNIQUE,
    description text NOT NULL,
    -- Who issued it or, if its user made it with another token, who issued that one.
    created_by  text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL,
    revoked_at  timestamptz,
    -- Set for a console session: the token that asked for its link, with which it is revoked.
    session_of text NOT NULL,
    -- Set for a CI job: an sso.Job. Its rules are all that it may do.
    job         jsonb
);
CREATE INDEX tokens_by_user ON tokens (user_name, id);

-- Each buys one more token like the one that made it.
CREATE TABLE sign_in_codes (
    hash       bytea PRIMARY KEY,
    token_id   token_id NOT NULL REFERENCES tokens,
    challenge  text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE idempotency_keys (
    user_name  user_name NOT NULL,
    key        text NOT NULL,
    -- Both are encrypted to the master key: they may hold a secret.
    request    bytea NOT NULL,
    response   bytea,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_name, key)
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);
