-- +goose Up

-- What other nodes call it, as an admin has set that. The column address is only where its link came from.
ALTER TABLE nodes ADD COLUMN peer_address text NOT NULL DEFAULT '';

-- The peers of each proposal that has any, in short. It spares status from decoding revisions.
CREATE TABLE proposal_peers (
    proposal_id proposal_id PRIMARY KEY REFERENCES proposals ON DELETE CASCADE,
    summaries   jsonb NOT NULL,
    -- It changes nothing else of what ran before it.
    only_peers  boolean NOT NULL
);
