-- +goose Up

-- Appenders lock this row, so numbers have no gaps and commit in order.
CREATE TABLE receipt_counter (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    size      bigint NOT NULL
);
INSERT INTO receipt_counter (size) VALUES (0);

CREATE TABLE receipts (
    number      bigint PRIMARY KEY CHECK (number > 0),
    -- The hashed bytes. The other columns repeat parts of it, for searching.
    body        bytea NOT NULL,
    time        timestamptz NOT NULL,
    kind        text NOT NULL,
    actor       text NOT NULL,
    org         text NOT NULL,
    project     text NOT NULL,
    node        text NOT NULL,
    proposal_id text NOT NULL,
    run_id      text NOT NULL,
    pool        text NOT NULL,
    digest      text COLLATE "C" NOT NULL,
    commit      text COLLATE "C" NOT NULL
);
CREATE INDEX receipts_by_project ON receipts (org, project, number);
CREATE INDEX receipts_by_proposal ON receipts (proposal_id, number) WHERE proposal_id <> '';
CREATE INDEX receipts_by_run ON receipts (run_id) WHERE run_id <> '';
CREATE INDEX receipts_by_pool ON receipts (pool, number) WHERE pool <> '';
CREATE INDEX receipts_by_actor ON receipts (actor, number);
CREATE INDEX receipts_by_node ON receipts (node, number) WHERE node <> '';
CREATE INDEX receipts_by_digest ON receipts (digest, number);
CREATE INDEX receipts_by_commit ON receipts (commit, number);
CREATE INDEX receipts_by_kind ON receipts (kind, number);
CREATE INDEX receipts_by_time ON receipts (time, number);

-- Where a receipt has an earlier time than the one before it, as the database's clock was set back.
CREATE TABLE clock_steps (
    number    bigint PRIMARY KEY,
    fell_from timestamptz NOT NULL,
    fell_to   timestamptz NOT NULL
);

-- The Merkle tree's nodes, indexed as golang.org/x/mod/sumdb/tlog does.
CREATE TABLE receipt_hashes (
    index bigint PRIMARY KEY,
    hash  bytea NOT NULL
);

-- One for every transaction that appended.
CREATE TABLE checkpoints (
    size bigint PRIMARY KEY,
    note text NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;
-- +goose StatementEnd

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON receipts
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON receipt_hashes
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON checkpoints
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON receipt_counter
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite();
CREATE TRIGGER only_rises BEFORE UPDATE ON receipt_counter
    FOR EACH ROW WHEN (NEW.size < OLD.size) EXECUTE FUNCTION refuse_rewrite();
