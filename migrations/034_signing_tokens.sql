-- +goose Up

-- Set for the token of a signing link: the proposal or the train that is all it may read and sign.
-- Its session_of is then the very token that asked for the link, even if that is itself a session.
ALTER TABLE tokens ADD COLUMN signs_for text NOT NULL DEFAULT '';
