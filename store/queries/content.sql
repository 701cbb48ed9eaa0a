-- name: StoredFiles :many
SELECT digest FROM file_chunks WHERE digest = ANY (@digests::text[]) AND last;

-- name: PutFileChunk :exec
INSERT INTO file_chunks (digest, index, last, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: GetFileChunk :one
SELECT data, last FROM file_chunks WHERE digest = $1 AND index = $2;

-- name: PutRelease :exec
INSERT INTO releases (digest, listing) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: GetRelease :one
SELECT listing FROM releases WHERE digest = $1;

-- name: PutRevision :exec
INSERT INTO revisions (digest, body, targets) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: GetRevision :one
SELECT * FROM revisions WHERE digest = $1;

-- name: PutSnapshot :exec
INSERT INTO snapshots (project_id, repository, path, commit, release)
VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;

-- name: GetSnapshot :one
SELECT release FROM snapshots WHERE project_id = $1 AND repository = $2 AND path = $3 AND commit = $4;
