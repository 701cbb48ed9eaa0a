-- +goose Up

ALTER DOMAIN webhook_format DROP CONSTRAINT webhook_format_check;
ALTER DOMAIN webhook_format ADD CHECK (VALUE IN ('json', 'teams', 'mattermost', 'discord', 'slack'));
