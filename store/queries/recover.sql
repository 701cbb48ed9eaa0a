-- name: RevokeOtherTokens :many
UPDATE tokens SET revoked_at = now() WHERE id <> @kept AND revoked_at IS NULL AND expires_at > now() RETURNING *;

-- name: RevokeAllPoolTokens :many
UPDATE pool_tokens SET revoked_at = now() WHERE revoked_at IS NULL AND expires_at > now() RETURNING id, org, pool;

-- name: DropEveryLink :many
DELETE FROM bot_links RETURNING bot, handle, user_name;

-- name: DropStandingConsent :exec
-- All else that lets someone act later on what they did before: codes, refresh tokens, and a first admin's requests.
WITH codes AS (DELETE FROM sign_in_codes), requests AS (DELETE FROM loosenings)
UPDATE identities SET sealed_refresh = NULL WHERE user_name <> @kept;

-- name: AllGrants :many
SELECT * FROM grants ORDER BY org, user_name, project, role;

-- name: AllNodeNames :many
SELECT org, name FROM nodes WHERE removed_at IS NULL ORDER BY org, name;

-- name: FreshReports :many
-- What the nodes of a rollout have said of its project since the database changed. Silence on it means that they have nothing.
SELECT node_reports.node_id, coalesce(app_reports.phase, 'absent')::text AS phase, coalesce(app_reports.digest, '')::text AS digest,
       coalesce(app_reports.generation, 0)::bigint AS generation, (node_reports.damage || app_reports.damage)::text[] AS damage
FROM node_reports LEFT JOIN app_reports ON app_reports.node_id = node_reports.node_id AND app_reports.project = @project::text
WHERE node_reports.node_id IN (SELECT runs.node_id FROM runs WHERE runs.rollout_id = @rollout_id)
  AND node_reports.process <> '' AND node_reports.incarnation = (SELECT database_incarnation());

-- name: SilentNodes :many
-- Those that have sent no report since the database changed.
SELECT org, name FROM nodes WHERE removed_at IS NULL AND NOT EXISTS (
    SELECT FROM node_reports
    WHERE node_id = nodes.id AND node_reports.process <> '' AND incarnation = (SELECT database_incarnation()))
ORDER BY org, name;

-- name: AppliedInLostRollouts :many
-- By proposal, the nodes that have applied its revision, are not asked for that, and have accepted a later
-- generation than any of their runs has. A node that was only put back to a snapshot has no such generation.
SELECT known.id AS proposal_id, array_agg(nodes.id ORDER BY nodes.name)::text[] AS nodes
FROM app_reports
JOIN node_reports ON node_reports.node_id = app_reports.node_id
JOIN nodes ON nodes.id = app_reports.node_id AND nodes.removed_at IS NULL
JOIN projects ON projects.org = nodes.org AND projects.original_name = app_reports.project
JOIN proposals known ON known.id = (
    SELECT same.id FROM proposals same WHERE same.project_id = projects.id AND same.digest = app_reports.digest AND same.kind = 'apply'
    ORDER BY same.state = 'dispatched' DESC, same.position DESC LIMIT 1)
WHERE node_reports.process <> '' AND node_reports.incarnation = (SELECT database_incarnation())
  AND app_reports.phase = 'applied' AND cardinality(node_reports.damage || app_reports.damage) = 0
  AND NOT EXISTS (
      SELECT FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
      WHERE runs.node_id = nodes.id AND rollouts.project_id = projects.id AND rollouts.generation >= app_reports.generation)
  AND NOT EXISTS (
      SELECT FROM desired_state JOIN runs ON runs.id = desired_state.run_id
      WHERE desired_state.project_id = projects.id AND desired_state.node_id = nodes.id
        AND runs.proposal_id = known.id AND runs.action = 'apply' AND runs.reported = 'succeeded')
GROUP BY known.id ORDER BY known.position;

-- name: UnrecordedRevisions :many
-- What nodes may run, and no run of this database gave them. One node can name any number, so there is a limit.
SELECT nodes.org, app_reports.project, app_reports.digest, array_agg(nodes.name ORDER BY nodes.name)::text[] AS nodes
FROM app_reports JOIN nodes ON nodes.id = app_reports.node_id AND nodes.removed_at IS NULL
WHERE app_reports.phase IN ('applied', 'unfinished') AND NOT EXISTS (
    SELECT FROM runs JOIN proposals ON proposals.id = runs.proposal_id
    WHERE runs.node_id = nodes.id AND runs.started_at IS NOT NULL AND proposals.digest = app_reports.digest)
GROUP BY nodes.org, app_reports.project, app_reports.digest ORDER BY count(*) DESC, 1, 2, 3 LIMIT 100;

-- name: DoubtProposal :exec
UPDATE proposals SET in_doubt = true WHERE id = $1 AND state <> 'dispatched';

-- name: NoteRecoveredSuccess :exec
-- Unlike NoteSuccess it leaves the project in doubt, since a later deploy may be lost too.
UPDATE proposals SET succeeded_at = clock_timestamp() WHERE id = $1 AND succeeded_at IS NULL AND kind IN ('apply', 'stop');
