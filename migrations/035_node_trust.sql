-- +goose Up

-- What each node says of its trust file. A node whose agent is too old to say has no row.
CREATE TABLE node_trust (
    node_id node_id PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    -- The file's digest and content. Both are empty if the node has no trust file, or a damaged one.
    digest  text NOT NULL,
    file    bytea NOT NULL,
    -- Why the node refuses everything, if it does.
    damage  text NOT NULL
);
CREATE INDEX node_trust_by_digest ON node_trust (digest);
