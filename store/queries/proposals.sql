-- name: CreateProposal :one
INSERT INTO proposals (id, project_id, kind, state, digest, commit, version, artifacts, nodes, intent, requester, message,
                       change, exception, by_org_admin, train_id, stage, operation, scheduled, not_before, since, expires_at)
SELECT @id, projects.id, @kind, 'pending', @digest, @commit, @version, @artifacts, @nodes::text[], @intent, @requester, @message,
       @change, @exception, @by_org_admin, sqlc.narg(train_id), @stage, @operation, @scheduled,
       sqlc.narg(not_before)::timestamptz, coalesce(base.closed_at, projects.created_at),
       greatest(clock_timestamp(), sqlc.narg(not_before)::timestamptz) + make_interval(secs => least(projects.proposal_ttl_seconds, sqlc.narg(most_seconds)::bigint))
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
  AND (coalesce(cardinality(@states::text[] || @rollout_states::text[]), 0) = 0 OR proposals.state::text = ANY (@states::text[])
       OR (cardinality(@rollout_states::text[]) > 0 AND (
           SELECT rollouts.state::text FROM rollouts WHERE rollouts.proposal_id = proposals.id AND cause IN ('dispatch', 'retry')
           ORDER BY rollouts.id DESC LIMIT 1) = ANY (@rollout_states::text[])))
  AND proposals.scheduled = @scheduled AND (@before::bigint = 0 OR proposals.position < @before)
ORDER BY proposals.position DESC LIMIT @page_size;

-- name: ListOpenProposals :many
-- ListProposals for states at the gate, which reads none of the many that have left it.
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN projects ON projects.id = proposals.project_id
WHERE projects.org = @org AND (@project::text = '' OR projects.name = @project)
  AND (@whole_org::boolean OR projects.name = ANY (@visible::text[]))
  AND proposals.closed_at IS NULL AND proposals.state::text = ANY (@states::text[])
  AND proposals.scheduled = @scheduled AND (@before::bigint = 0 OR proposals.position < @before)
ORDER BY proposals.position DESC LIMIT @page_size;

-- name: ListClosedProposals :many
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN projects ON projects.id = proposals.project_id
WHERE projects.org = @org AND (@project::text = '' OR projects.name = @project)
  AND (@whole_org::boolean OR projects.name = ANY (@visible::text[]))
  AND NOT proposals.scheduled AND proposals.closed_at IS NOT NULL
  AND (@before::bigint = 0 OR (proposals.closed_at, proposals.position) < (SELECT last.closed_at, last.position FROM proposals last WHERE last.position = @before))
ORDER BY proposals.closed_at DESC, proposals.position DESC LIMIT @page_size;

-- name: LockOpenProposals :many
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN projects ON projects.id = proposals.project_id
WHERE proposals.closed_at IS NULL AND projects.org = @org AND (@project::text = '' OR projects.name = @project)
ORDER BY proposals.position FOR NO KEY UPDATE OF proposals;

-- name: LockRivals :many
SELECT * FROM proposals WHERE project_id = $1 AND closed_at IS NULL ORDER BY position FOR NO KEY UPDATE;

-- name: DueProposals :many
-- Open proposals that the leader must act on: approved, or past their time.
-- It need not ask about a member that waits for its train, since the train clears that reason when its turn comes.
SELECT id, expires_at <= clock_timestamp() AS expired FROM proposals
WHERE closed_at IS NULL AND ((state = 'approved' AND reason <> 'in_train') OR expires_at <= clock_timestamp())
ORDER BY position;

-- name: SetVerdict :exec
UPDATE proposals SET state = $2, approvals_required = $3, approvers = $4, requirement = $5, reason = $6, detail = $7
WHERE id = $1 AND closed_at IS NULL;

-- name: DelayProposal :execrows
UPDATE proposals SET reason = $2, detail = $3
WHERE id = $1 AND state = 'approved' AND (reason <> $2 OR detail <> $3);

-- name: CloseProposal :execrows
UPDATE proposals SET state = $2, reason = $3, detail = $4, closed_at = clock_timestamp()
WHERE id = $1 AND closed_at IS NULL;

-- name: CastVote :exec
INSERT INTO votes (proposal_id, approver, digest, message, token_by, via, makers) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (proposal_id, approver) DO UPDATE SET message = $4, token_by = $5, via = $6, makers = $7, cast_at = clock_timestamp();

-- name: VoidVotes :many
-- Those of a person, or cast through a bot, on proposals that are still open. Their signatures go with them.
WITH void AS (
    DELETE FROM votes USING proposals
    WHERE proposals.id = votes.proposal_id AND proposals.closed_at IS NULL AND @name::text IN (votes.approver, votes.via)
    RETURNING votes.proposal_id, votes.approver
), unsigned AS (
    DELETE FROM signatures USING void WHERE signatures.proposal_id = void.proposal_id AND signatures.signer = void.approver
)
SELECT proposal_id, approver FROM void ORDER BY 1, 2;

-- name: OpenProposalsOf :many
SELECT id FROM proposals WHERE requester = $1 AND closed_at IS NULL ORDER BY position;

-- name: ListVotes :many
SELECT * FROM votes WHERE proposal_id = $1 ORDER BY cast_at;

-- name: NoteDispatch :exec
UPDATE proposals SET carried_vars = $2, carried_placement = $3, follows = $4, partial = $5, exception = $6 WHERE id = $1;

-- name: NoteBarredFollowers :execrows
-- An empty reason takes the note back. A wait for signatures goes first, since it keeps every node out.
UPDATE proposals SET reason = $2, detail = $3
WHERE id = $1 AND state = 'dispatched' AND reason IN ('', 'not_promoted') AND detail <> $3;

-- name: NoteSuccess :exec
WITH noted AS (
    UPDATE proposals SET succeeded_at = clock_timestamp() WHERE proposals.id = $1 AND succeeded_at IS NULL AND kind IN ('apply', 'stop') RETURNING project_id, partial)
UPDATE projects SET in_doubt = false FROM noted WHERE projects.id = noted.project_id AND in_doubt AND NOT noted.partial;

-- name: NoteReviewed :exec
UPDATE proposals SET reviewed_by = $2 WHERE id = $1;

-- name: LastProposalBy :one
SELECT * FROM proposals WHERE project_id = $1 AND NOT scheduled AND requester = $2 ORDER BY position DESC LIMIT 1;

-- name: LastApply :one
SELECT * FROM proposals WHERE project_id = $1 AND state = 'dispatched' AND kind = 'apply' ORDER BY closed_at DESC LIMIT 1;

-- name: LastSucceeded :one
SELECT * FROM proposals WHERE project_id = $1 AND succeeded_at IS NOT NULL ORDER BY closed_at DESC LIMIT 1;

-- name: LastSucceededApply :one
SELECT * FROM proposals WHERE project_id = $1 AND succeeded_at IS NOT NULL AND kind = 'apply' ORDER BY closed_at DESC LIMIT 1;

-- name: SucceededWith :one
SELECT * FROM proposals WHERE project_id = $1 AND digest = $2 AND succeeded_at IS NOT NULL ORDER BY closed_at DESC LIMIT 1;

-- name: RanUntil :one
-- When the next proposal that succeeded was dispatched, or now if there is none. An app that a drain moved ran on.
SELECT coalesce(min(later.closed_at), clock_timestamp())::timestamptz FROM proposals
JOIN proposals later ON later.project_id = proposals.project_id AND later.closed_at > proposals.closed_at AND later.succeeded_at IS NOT NULL
WHERE proposals.id = $1
  AND NOT (later.kind = 'apply' AND EXISTS (SELECT FROM trains WHERE trains.id = later.train_id AND trains.drain IS NOT NULL));

-- name: DeployHistory :many
-- The facts for rollout.Changes, oldest first. Two rows have the same effect if they meant the same for the nodes.
WITH effects AS (
    SELECT rollouts.proposal_id, rollouts.generation,
           array_agg(runs.effect::text ORDER BY runs.effect) FILTER (WHERE runs.action = 'apply') AS applied
    FROM rollouts JOIN runs ON runs.rollout_id = rollouts.id
    WHERE rollouts.project_id = $1 AND NOT rollouts.is_operation AND rollouts.cause = 'dispatch' AND NOT rollouts.dry_run AND runs.action IN ('apply', 'stop')
    GROUP BY rollouts.id
)
SELECT proposals.id, proposals.kind, proposals.digest, proposals.intent, proposals.succeeded_at, effects.generation,
       dense_rank() OVER (ORDER BY effects.applied)::bigint AS effect,
       EXISTS (SELECT FROM trains WHERE trains.id = proposals.train_id AND trains.drain IS NOT NULL) AS drains,
       EXISTS (SELECT FROM proposal_peers WHERE proposal_peers.proposal_id = proposals.id AND only_peers) AS only_peers
FROM effects JOIN proposals ON proposals.id = effects.proposal_id
ORDER BY effects.generation;

-- name: ProposalsAmong :many
SELECT * FROM proposals WHERE id = ANY (@ids::text[]);

-- name: LockLastingApprovals :many
-- The dispatched proposals that have not succeeded, and whose approval has not ended.
SELECT id FROM proposals WHERE state = 'dispatched' AND succeeded_at IS NULL AND closed_by = '' AND expires_at > now()
ORDER BY id FOR NO KEY UPDATE;

-- name: CloseApproval :exec
UPDATE proposals SET closed_by = $2 WHERE id = $1 AND closed_by = '';

-- name: AdminHasPlaced :one
SELECT EXISTS (
    SELECT FROM proposals WHERE project_id = $1 AND kind = 'apply' AND by_org_admin AND carried_placement = $2);

-- name: ForgetOverrides :exec
-- A retry or a rollback hands on again what its proposal once did.
UPDATE proposals SET carried_vars = carried_vars - @vars::text[],
    carried_placement = CASE WHEN @placement::boolean THEN '{}' ELSE carried_placement END
WHERE project_id = @project_id AND (carried_vars ?| @vars::text[] OR (@placement::boolean AND carried_placement <> '{}'));

-- name: WasProposed :one
SELECT EXISTS (SELECT FROM proposals WHERE project_id = $1 AND digest = $2);
