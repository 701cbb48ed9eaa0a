-- +goose Up

-- A notification names the rollout that has offered runs.
ALTER TABLE rollouts DROP COLUMN offers;
