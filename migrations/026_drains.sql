-- +goose Up

-- Set if the train drains a node, or rolls a drain back.
ALTER TABLE trains ADD drain jsonb;

-- The drain that cordoned the node. A cordon that a person made has none, and only a person lifts it.
ALTER TABLE nodes
    ADD drained_by train_id REFERENCES trains,
    ADD CONSTRAINT a_drain_cordons CHECK (cordoned OR drained_by IS NULL);
