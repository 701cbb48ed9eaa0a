-- name: StoredFiles :many
SELECT digest FROM file_chunks WHERE digest = ANY (@digests::text[]) AND last;

-- name: PutFileChunk :exec
INSERT INTO file_chunks (digest, index, last, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: GetFileChunk :one
SELECT data, last FROM file_chunks WHERE digest = $1 AND index = $2;

-- name: PutRelease :exec
INSERT INTO releases (digest, listing, files) VALUES ($1, $2, $3)
ON CONFLICT (digest) DO UPDATE SET files = $3, used_at = now();

-- name: GetRelease :one
SELECT listing FROM releases WHERE digest = $1;

-- name: PutRevision :exec
INSERT INTO revisions (digest, body, targets, release, imports) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (digest) DO UPDATE SET used_at = now();

-- name: GetRevision :one
SELECT * FROM revisions WHERE digest = $1;

-- name: ReleaseOfRevision :one
SELECT release FROM revisions WHERE digest = $1;

-- name: PutReviewOverflow :exec
INSERT INTO review_overflows (digest, body, unproposed_since) VALUES ($1, $2, now())
ON CONFLICT (digest) DO UPDATE SET unproposed_since = now() WHERE review_overflows.unproposed_since IS NOT NULL;

-- name: KeepReviewOverflow :exec
UPDATE review_overflows SET unproposed_since = NULL WHERE digest = $1;

-- name: GetReviewOverflow :one
SELECT body FROM review_overflows WHERE digest = $1;

-- name: PutSnapshot :exec
INSERT INTO snapshots (project_id, repository, path, commit, release, roots, policy, roots_hash)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (project_id, commit, repository, path, roots_hash, policy) DO UPDATE SET used_at = now();

-- name: ListSnapshots :many
SELECT release, roots, policy FROM snapshots 
WHERE project_id = ANY (@projects::bigint[]) AND repository = @repository AND path = @path AND commit = @commit;

-- name: KeepOutPruning :exec
SELECT pg_advisory_xact_lock_shared(hashtext('countersign content'));

-- name: LockForPruning :exec
SELECT pg_advisory_xact_lock(hashtext('countersign content'));

-- name: PruneReleases :execrows
WITH deployed AS (
    SELECT revisions.release,
           row_number() OVER (PARTITION BY proposals.project_id ORDER BY max(proposals.closed_at) DESC) AS age
    FROM proposals JOIN revisions ON revisions.digest = proposals.digest
    WHERE proposals.succeeded_at IS NOT NULL AND proposals.kind = 'apply'
    GROUP BY proposals.project_id, revisions.release
), in_use AS (
    SELECT id FROM proposals WHERE closed_at IS NULL
    UNION SELECT base_proposal_id FROM projects
    -- What a runbook or a restart would run from.
    UNION SELECT proposal_id FROM installs WHERE phase IN ('applied', 'unfinished')
    UNION SELECT proposal_id FROM rollouts WHERE ended_at IS NULL
    -- The last job of a project that only runs jobs, whose files tell which keys its secrets need.
    UNION (SELECT DISTINCT ON (job.project_id) job.id FROM proposals job JOIN projects ON projects.id = job.project_id
           WHERE projects.base_proposal_id IS NULL AND job.kind = 'job' AND job.state = 'dispatched'
           ORDER BY job.project_id, job.closed_at DESC)
    UNION SELECT runs.proposal_id FROM desired_state
          JOIN runs ON runs.id = desired_state.run_id JOIN nodes ON nodes.id = runs.node_id
          WHERE runs.action = 'apply' AND nodes.removed_at IS NULL
    -- What each node last ran well, which a rollback would return it to.
    UNION (SELECT DISTINCT ON (rollouts.project_id, runs.node_id) runs.proposal_id FROM runs
           JOIN rollouts ON rollouts.id = runs.rollout_id JOIN nodes ON nodes.id = runs.node_id
           WHERE runs.reported = 'succeeded' AND NOT runs.dry_run AND runs.action IN ('apply', 'stop') AND nodes.removed_at IS NULL
           ORDER BY rollouts.project_id, runs.node_id, rollouts.generation DESC)
)
UPDATE releases SET files = NULL
WHERE files IS NOT NULL AND used_at < now() - interval '1 hour'
  AND digest NOT IN (SELECT release FROM deployed WHERE age <= @kept::bigint)
  AND digest NOT IN (SELECT revisions.release FROM in_use
                     JOIN proposals ON proposals.id = in_use.id JOIN revisions ON revisions.digest = proposals.digest);

-- name: PruneSnapshots :exec
DELETE FROM snapshots USING releases WHERE releases.digest = snapshots.release AND releases.files IS NULL;

-- name: PruneFiles :exec
DELETE FROM file_chunks WHERE digest IN (SELECT digest::text FROM file_chunks EXCEPT SELECT unnest(files) FROM releases);

-- name: PruneOutput :execrows
DELETE FROM run_output WHERE (run_id, position) IN (
    SELECT old.run_id, old.position FROM run_output old JOIN runs ON runs.id = old.run_id
    WHERE runs.ended_at < now() - make_interval(secs => @seconds::float8) LIMIT 5000);
