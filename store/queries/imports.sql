-- name: GetImport :one
SELECT * FROM imports WHERE project_id = $1;

-- name: PutImport :exec
INSERT INTO imports (project_id, number, files, vars, imported_by) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (project_id) DO UPDATE SET number = $2, files = $3, vars = $4, imported_by = $5, imported_at = now();

-- name: PutImportedFile :exec
INSERT INTO imported_files (project_id, digest, ciphertext) VALUES ($1, $2, $3)
ON CONFLICT (project_id, digest) DO UPDATE SET replaced_at = NULL;

-- name: ReplaceImportedFiles :exec
UPDATE imported_files SET replaced_at = now()
WHERE project_id = @project_id AND replaced_at IS NULL AND digest <> ALL (@kept::text[]);

-- name: GetImportedFile :one
SELECT ciphertext FROM imported_files JOIN projects ON projects.id = imported_files.project_id
WHERE projects.org = $1 AND projects.original_name = $2 AND imported_files.digest = $3;

-- name: PruneImportedFiles :execrows
-- Git cannot bring one back for a rollback, so it stays as long as any revision names it.
-- The day is for a Prepare that has read the import and has yet to store its revision.
DELETE FROM imported_files WHERE replaced_at < now() - interval '1 day' AND ctid = ANY (ARRAY(
    SELECT old.ctid FROM imported_files old
    WHERE old.replaced_at < now() - interval '1 day'
      AND NOT EXISTS (SELECT FROM revisions WHERE revisions.imports IS NOT NULL AND revisions.imports @> ARRAY[old.digest::text])
    LIMIT 100));
