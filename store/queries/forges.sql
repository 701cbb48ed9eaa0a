-- name: StartForgeDuties :exec
-- New settings may mend what failed, so nothing goes on waiting.
WITH retried AS (
    UPDATE pull_requests SET failures = 0, error = '', not_before = now() WHERE pull_requests.project_id = @project_id
)
INSERT INTO forge_duties (project_id, topic, after, due_at)
SELECT @project_id, topic, (SELECT size FROM receipt_counter), now() FROM unnest(enum_range(NULL::forge_topic)) topic
ON CONFLICT (project_id, topic) DO UPDATE
SET settings = forge_duties.settings + 1, due_at = now(), not_before = now(), failures = 0, error = '';

-- name: EndForgeDuties :exec
WITH statuses AS (DELETE FROM commit_statuses WHERE commit_statuses.project_id = $1),
     refused AS (DELETE FROM refused_statuses WHERE refused_statuses.project_id = $1),
     pulls AS (DELETE FROM pull_requests WHERE pull_requests.project_id = $1)
DELETE FROM forge_duties WHERE forge_duties.project_id = $1;

-- name: DueForgeDuties :many
-- Comments answer only to the receipts that can change what a plan is compared with.
SELECT forge_duties.project_id, topic, failures, projects.repository
FROM forge_duties JOIN projects ON projects.id = forge_duties.project_id
WHERE not_before <= now() AND projects.archived_at IS NULL AND (due_at <= now() OR EXISTS (
    SELECT FROM receipts WHERE receipts.org = projects.org AND receipts.project = ANY (projects.former_names || projects.name::text)
      AND receipts.number > forge_duties.after AND (topic = 'statuses' OR receipts.kind = ANY (@deploy_kinds::text[]))));

-- name: BeginForgeRound :one
-- A round that is cut short is made again, and a webhook that comes during one makes the next due at once.
UPDATE forge_duties SET due_at = now() + interval '1 minute' FROM projects
WHERE projects.id = forge_duties.project_id AND project_id = $1 AND topic = $2 AND not_before <= now()
RETURNING sqlc.embed(forge_duties), sqlc.embed(projects), (SELECT size FROM receipt_counter)::bigint AS receipts;

-- name: ResumeForgeRounds :exec
-- Those that a former leader had begun are among these.
UPDATE forge_duties SET due_at = now() WHERE due_at <= now() + interval '1 minute';

-- name: EndForgeRound :exec
-- Only from where the round began, so that it does not undo a rewind or new settings.
UPDATE forge_duties SET after = @after, failures = 0, error = @error,
    not_before = now() + make_interval(secs => @rest_seconds::float8),
    due_at = CASE WHEN due_at <= now() THEN due_at ELSE now() + make_interval(secs => sqlc.narg(next_seconds)::float8) END
WHERE project_id = @project_id AND topic = @topic AND after = @was AND settings = @settings;

-- name: FailForgeRound :exec
UPDATE forge_duties SET failures = failures + 1, error = @error, due_at = now(),
    not_before = now() + make_interval(secs => @wait_seconds::float8)
WHERE project_id = @project_id AND topic = @topic AND settings = @settings;

-- name: ForgeDutySoon :exec
UPDATE forge_duties SET due_at = now() WHERE project_id = $1 AND topic = $2;

-- name: ForgeErrors :many
SELECT project_id, error FROM forge_duties WHERE project_id = ANY (@project_ids::bigint[]) AND error <> '' ORDER BY topic;

-- name: ProposalReceipts :many
SELECT number, proposal_id FROM receipts
WHERE org = @org AND project = ANY (@names::text[]) AND number > @after AND number <= @last AND proposal_id <> '' AND run_id = ''
ORDER BY number LIMIT @page_size;

-- name: ProposalForStatus :one
-- The newest deploy of a commit. One that ended at the gate changed nothing, so it gives way to any that did not.
SELECT * FROM proposals WHERE project_id = $1 AND commit = $2 AND kind = 'apply'
ORDER BY state IN ('pending', 'approved', 'dispatched') DESC, position DESC LIMIT 1;

-- name: NextSuccess :one
SELECT * FROM proposals WHERE project_id = $1 AND succeeded_at IS NOT NULL AND closed_at > $2 ORDER BY closed_at LIMIT 1;

-- name: IsStatusPosted :one
SELECT EXISTS (SELECT FROM commit_statuses WHERE project_id = $1 AND commit = $2 AND posted = $3);

-- name: NoteStatusPosted :exec
INSERT INTO commit_statuses (project_id, commit, posted) VALUES ($1, $2, $3)
ON CONFLICT (project_id, commit) DO UPDATE SET posted = $3;

-- name: DoubtStatus :exec
-- Also goes back in the log to where the commit comes up again.
WITH forgotten AS (DELETE FROM commit_statuses WHERE commit_statuses.project_id = @project_id AND commit = @commit)
UPDATE forge_duties SET after = least(after, @after) WHERE forge_duties.project_id = @project_id AND topic = 'statuses';

-- name: RefusedStatuses :many
SELECT * FROM refused_statuses WHERE project_id = $1 ORDER BY not_before, commit;

-- name: NoteRefusedStatus :exec
INSERT INTO refused_statuses (project_id, commit, settings, failures, error, since, not_before) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (project_id, commit) DO UPDATE SET settings = $3, failures = $4, error = $5, since = $6, not_before = $7;

-- name: ForgetRefusedStatus :exec
DELETE FROM refused_statuses WHERE project_id = $1 AND commit = $2;

-- name: ListPullRequests :many
SELECT * FROM pull_requests WHERE project_id = @project_id AND number = ANY (@numbers::bigint[]);

-- name: SavePullRequest :exec
-- It leaves alone what a requester has asked meanwhile.
INSERT INTO pull_requests (project_id, number, listed_for, touches, relist_at, body, basis, posted, failures, error, not_before)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT (project_id, number) DO UPDATE SET
    listed_for = $3, touches = $4, relist_at = $5, body = $6, basis = $7, posted = $8, failures = $9, error = $10, not_before = $11;

-- name: DoubtComment :exec
UPDATE pull_requests SET posted = false WHERE project_id = $1 AND number = $2;

-- name: AskForComment :exec
INSERT INTO pull_requests (project_id, number, asked_head, asks) VALUES ($1, $2, $3, 1)
ON CONFLICT (project_id, number) DO UPDATE SET asked_head = $3, asks = pull_requests.asks + 1, not_before = now();

-- name: ForgetClosedPullRequests :exec
-- Not at once, since one may be opened again.
DELETE FROM pull_requests
WHERE project_id = @project_id AND number <> ALL (@open::bigint[]) AND not_before < now() - interval '90 days';

-- name: DeployedRoots :many
-- The paths that the app was last deployed from, which may lie outside its folder. There are none if it was deployed
-- from another folder than this one.
SELECT DISTINCT unnest(roots)::text FROM snapshots WHERE snapshots.project_id = $1 AND snapshots.path = $2 AND commit = (
    SELECT commit FROM proposals WHERE proposals.project_id = $1 AND state = 'dispatched' AND kind = 'apply'
    ORDER BY closed_at DESC LIMIT 1);
