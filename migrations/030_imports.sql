-- +goose Up

-- What each project has imported last. A row with no files and no vars stays, for its number.
CREATE TABLE imports (
    project_id  bigint PRIMARY KEY REFERENCES projects,
    number      bigint NOT NULL,
    -- Paths, names and the digests of ciphertext. Nothing here is made from a plain value.
    files       jsonb NOT NULL,
    -- The project's vars that it set.
    vars        string_map NOT NULL,
    imported_by text NOT NULL,
    imported_at timestamptz NOT NULL DEFAULT now()
);

-- Age files, as the client encrypted them to the project's key.
CREATE TABLE imported_files (
    project_id  bigint NOT NULL REFERENCES projects,
    digest      digest NOT NULL,
    ciphertext  bytea NOT NULL,
    -- Set once a later import lacks the file. It is then kept only for the revisions that name it.
    replaced_at timestamptz,
    PRIMARY KEY (project_id, digest)
);

-- The digests of the imported files that the revision names, if any.
ALTER TABLE revisions ADD COLUMN imports text[];
CREATE INDEX revisions_imports ON revisions USING gin (imports) WHERE imports IS NOT NULL;
