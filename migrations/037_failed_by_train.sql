-- +goose Up

-- A train rolls a member back by failing its try. This tells such a try from one that failed by itself.
ALTER TABLE rollouts ADD failed_by_train boolean NOT NULL DEFAULT false;
