-- name: CreateProposal :one
INSERT INTO proposals (id, project_id, kind, state, digest, commit, nodes, intent, requester, message,
                       approvals_required, since, expires_at)
SELECT @id, projects.id, @kind, 'pending', @digest, @commit, @nodes::text[], @intent, @requester, @message,
       @approvals_required, coalesce(base.closed_at, projects.created_at),
       clock_timestamp() + make_interval(secs => projects.proposal_ttl_seconds)
FROM projects LEFT JOIN proposals base ON base.id = projects.base_proposal_id
WHERE projects.id = @project_id
RETURNING *;

-- name: PutReview :exec
INSERT INTO reviews (proposal_id, body) VALUES ($1, $2);

-- name: GetReview :one
SELECT body FROM reviews WHERE proposal_id = $1;

-- name: GetProposal :one
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN projects ON projects.id = proposals.project_id WHERE proposals.id = $1;

-- name: LockProposal :one
SELECT * FROM proposals WHERE id = $1 FOR NO KEY UPDATE;

-- name: ListProposals :many
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN projects ON projects.id = proposals.project_id
WHERE projects.org = @org AND (@project::text = '' OR projects.name = @project)
  AND (@whole_org::boolean OR projects.name = ANY (@visible::text[]))
  AND (coalesce(cardinality(@states::text[]), 0) = 0 OR proposals.state::text = ANY (@states::text[]))
  AND (@before::bigint = 0 OR proposals.position < @before)
ORDER BY proposals.position DESC LIMIT @page_size;

-- name: LockOpenProposals :many
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN projects ON projects.id = proposals.project_id
WHERE proposals.closed_at IS NULL AND projects.org = @org AND (@project::text = '' OR projects.name = @project)
ORDER BY proposals.position FOR NO KEY UPDATE OF proposals;

-- name: DueProposals :many
-- Open proposals that the leader must act on: approved, or past their time.
SELECT id, expires_at <= clock_timestamp() AS expired FROM proposals
WHERE closed_at IS NULL AND (state = 'approved' OR expires_at <= clock_timestamp())
ORDER BY position;

-- name: SetVerdict :exec
UPDATE proposals SET state = $2, approvals_required = $3, approvers = $4, reason = '', detail = ''
WHERE id = $1 AND closed_at IS NULL;

-- name: HoldProposal :execrows
UPDATE proposals SET reason = $2, detail = $3
WHERE id = $1 AND state = 'approved' AND (reason <> $2 OR detail <> $3);

-- name: CloseProposal :execrows
UPDATE proposals SET state = $2, reason = $3, detail = $4, closed_at = clock_timestamp()
WHERE id = $1 AND closed_at IS NULL;

-- name: CastVote :exec
INSERT INTO votes (proposal_id, approver, digest, message, token_by) VALUES ($1, $2, $3, $4, $5);

-- name: ListVotes :many
SELECT * FROM votes WHERE proposal_id = $1 ORDER BY cast_at;

-- name: LastApply :one
SELECT proposals.* FROM rollouts JOIN proposals ON proposals.id = rollouts.proposal_id
WHERE rollouts.project_id = $1 AND proposals.kind = 'apply'
ORDER BY rollouts.generation DESC LIMIT 1;

-- name: LastSucceeded :one
SELECT proposals.* FROM rollouts JOIN proposals ON proposals.id = rollouts.proposal_id
WHERE rollouts.project_id = $1 AND rollouts.state = 'succeeded' AND NOT rollouts.dry_run AND proposals.kind IN ('apply', 'stop')
ORDER BY rollouts.generation DESC LIMIT 1;

-- name: RollbackTarget :one
-- The latest successful apply that meant something else for the nodes than the latest rollout did.
WITH effects AS (
    SELECT rollouts.proposal_id, rollouts.state, rollouts.generation,
           array_agg(runs.effect::text ORDER BY runs.effect) FILTER (WHERE runs.action = 'apply') AS applied
    FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id
    WHERE rollouts.project_id = $1 AND NOT rollouts.dry_run AND runs.action IN ('apply', 'stop') GROUP BY rollouts.id
)
SELECT proposals.* FROM effects JOIN proposals ON proposals.id = effects.proposal_id
WHERE effects.state = 'succeeded' AND proposals.kind = 'apply'
  AND effects.applied IS DISTINCT FROM (SELECT latest.applied FROM effects latest ORDER BY latest.generation DESC LIMIT 1)
ORDER BY effects.generation DESC LIMIT 1;
