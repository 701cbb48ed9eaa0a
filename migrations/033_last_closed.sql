-- +goose Up

-- For the list of what left the gate last.
CREATE INDEX closed_proposals ON proposals (closed_at, position) WHERE NOT scheduled AND closed_at IS NOT NULL;
