-- +goose Up

-- Changes are held while any node has shown a checkpoint that the log does not extend.
-- Once an admin has accepted the log, each node is excused until it shows one that fits.
CREATE TYPE witness AS ENUM ('agrees', 'diverged', 'excused');

-- Archived projects and removed nodes keep the name of a pool that may since be gone, so they have no foreign key to it.
CREATE TABLE pools (
    org              text NOT NULL REFERENCES orgs,
    name             text COLLATE "C" NOT NULL,
    description      text NOT NULL DEFAULT '',
    -- NULL opens it to the whole org.
    allowed_projects text[],
    vars             string_map NOT NULL DEFAULT '{}',
    policy           jsonb NOT NULL DEFAULT '{}',
    -- The age key pair for the secrets of its nodes. The private half is encrypted to the master key.
    recipient        text NOT NULL,
    sealed_identity  bytea NOT NULL,
    created_at       timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (org, name)
);

CREATE TABLE pool_tokens (
    id           token_id PRIMARY KEY,
    org          text NOT NULL,
    pool         text COLLATE "C" NOT NULL,
    hash         bytea NOT NULL UNIQUE,
    description  text NOT NULL,
    labels       string_map NOT NULL,
    created_by   text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz NOT NULL,
    -- Zero is no limit.
    max_uses     integer NOT NULL,
    uses         integer NOT NULL DEFAULT 0 CHECK (max_uses = 0 OR uses <= max_uses),
    last_used_at timestamptz,
    revoked_at   timestamptz,
    FOREIGN KEY (org, pool) REFERENCES pools ON DELETE CASCADE
);

CREATE TABLE nodes (
    id           node_id PRIMARY KEY,
    org          text NOT NULL REFERENCES orgs,
    pool         text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    labels       string_map NOT NULL,
    vars         string_map NOT NULL DEFAULT '{}',
    max_jobs     integer NOT NULL DEFAULT 5 CHECK (max_jobs > 0),
    cordoned     boolean NOT NULL DEFAULT false,
    -- Why repairs are suspended there, as the node last said.
    hold         text NOT NULL DEFAULT '',
    hold_told_at timestamptz NOT NULL DEFAULT now(),
    witness      witness NOT NULL DEFAULT 'agrees',
    -- How many receipts the checkpoint had by which it diverged.
    witnessed    bigint NOT NULL DEFAULT 0,
    enrolled_at  timestamptz NOT NULL DEFAULT now(),
    removed_at   timestamptz,

    -- A certificate counts only if it has one of these keys. The next is certified, and not yet used.
    public_key   bytea NOT NULL,
    next_key     bytea,
    -- When its latest certificate was signed, and which authority signed the one that it uses.
    certified_at timestamptz NOT NULL DEFAULT 'epoch',
    authority    text NOT NULL DEFAULT '',
    -- The agent process that last linked. While it has a link, another that asks for one contests it.
    process      text NOT NULL DEFAULT '',
    contested    boolean NOT NULL DEFAULT false,
    copy_seen_at timestamptz,

    -- As of its latest link.
    linked_at    timestamptz NOT NULL DEFAULT now(),
    address      text NOT NULL DEFAULT '',
    version      text NOT NULL DEFAULT '',
    facts        jsonb NOT NULL DEFAULT '{}',
    -- The keys in its trust file, with their principals, as it last said.
    trusted_keys string_map NOT NULL DEFAULT '{}',
    skew_seconds bigint NOT NULL DEFAULT 0,
    exited       boolean NOT NULL DEFAULT false,
    -- The leader has seen it without a link for longer than the node timeout.
    unreachable  boolean NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX node_names ON nodes (org, name) WHERE removed_at IS NULL;
CREATE INDEX removed_nodes ON nodes (removed_at) WHERE removed_at IS NOT NULL;
CREATE INDEX diverged_nodes ON nodes (name) WHERE witness = 'diverged';
CREATE INDEX contested_nodes ON nodes (id) WHERE contested;

-- Apart from nodes, since it is written all the time. The room on each page keeps those writes cheap.
CREATE TABLE node_pings (
    node_id  node_id PRIMARY KEY,
    heard_at timestamptz NOT NULL
) WITH (fillfactor = 50);

-- What each server last said of itself. Nothing that is safe or not rests on it.
CREATE TABLE servers (
    name     text COLLATE "C" PRIMARY KEY,
    version  text NOT NULL,
    own_node text NOT NULL,
    quorum   boolean NOT NULL,
    links    integer NOT NULL,
    seen_at  timestamptz NOT NULL,
    gone     boolean NOT NULL DEFAULT false
);
