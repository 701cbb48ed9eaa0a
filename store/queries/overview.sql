-- name: ProjectOverviews :many
-- What status says of each project besides its settings and its nodes.
SELECT projects.id,
    ARRAY(SELECT proposals.id FROM proposals
          WHERE proposals.project_id = projects.id AND exception <> '' AND reviewed_by = '' AND state = 'dispatched'
          ORDER BY position)::text[] AS unreviewed,
    coalesce((SELECT proposals.id FROM proposals
              WHERE proposals.project_id = projects.id AND succeeded_at IS NOT NULL AND reason <> ''
                AND proposals.id = (SELECT proposal_id FROM last_successes WHERE last_successes.project_id = projects.id)), '')::text AS unsigned_success,
    coalesce((SELECT proposals.id FROM proposals
              WHERE proposals.project_id = projects.id AND state = 'dispatched' AND kind IN ('job', 'check')
              ORDER BY closed_at DESC LIMIT 1), '')::text AS last_one_off,
    (SELECT count(*) FROM desired_state WHERE desired_state.project_id = projects.id) AS instances
FROM projects WHERE projects.id = ANY (@ids::bigint[]);

-- name: NodesOutOfService :many
-- Asked once for all the projects, or the nodes that were removed would be read again for each.
SELECT project_id, name, false AS drained FROM abandoned_nodes WHERE abandoned_nodes.project_id = ANY (@project_ids::bigint[])
UNION ALL
SELECT project_id, name, true FROM drained_nodes WHERE drained_nodes.project_id = ANY (@project_ids::bigint[])
ORDER BY name;

-- name: TakingTrains :many
-- The trains that have taken these projects. A member that is held in its turn holds its train.
SELECT projects.id AS project_id, trains.id, trains.state, trains.stage,
    coalesce(nullif(trains.held_reason, ''),
             (SELECT reason FROM proposals
              WHERE train_id = trains.id AND proposals.stage = trains.stage AND trains.state = 'running'
                AND closed_at IS NULL AND reason NOT IN ('', 'in_train')
              ORDER BY proposals.position LIMIT 1), '')::text AS held_reason
FROM projects JOIN trains ON trains.id = projects.taken_by WHERE projects.id = ANY (@ids::bigint[]);

-- name: GetProposals :many
SELECT * FROM proposals WHERE id = ANY (@ids::text[]);

-- name: GetPools :many
SELECT * FROM pools WHERE org = @org AND name = ANY (@names::text[]);

-- name: DescribeCredentials :many
SELECT project_id, kind, host, description FROM credentials WHERE project_id = ANY (@project_ids::bigint[]) ORDER BY kind, host;

-- name: CountEarlierDeploys :one
-- Those that succeeded before the last dispatch. It stops at two.
SELECT count(*) FROM (
    SELECT FROM proposals JOIN projects ON projects.id = proposals.project_id
    WHERE projects.id = $1 AND proposals.succeeded_at IS NOT NULL AND proposals.kind = 'apply' AND proposals.id <> projects.base_proposal_id
    LIMIT 2) earlier;

-- name: PromotionSources :many
-- The other projects of the same repository and folder, whose last success is a deploy.
SELECT others.name FROM projects own JOIN projects others USING (org, repository, path)
WHERE own.id = $1 AND others.id <> own.id AND (
    SELECT kind FROM proposals WHERE project_id = others.id AND succeeded_at IS NOT NULL ORDER BY closed_at DESC LIMIT 1) = 'apply'
ORDER BY others.name;

-- name: AlikeInstances :many
-- Those facts of ListInstances and ListInstalls that decide a state. Nodes that agree in all of them share a row, as
-- most of a project's do, and what they share is looked up once. Runs go with nodes, and are empty unless asked.
WITH desired AS (
    SELECT desired_state.project_id, desired_state.node_id, desired_state.run_id, runs.rollout_id, runs.proposal_id,
           runs.action, runs.undo, runs.dry_run, runs.untouched, runs.forgotten, runs.drift, runs.state, runs.reported,
           CASE WHEN runs.state = 'skipped' THEN runs.detail END AS why_skipped
    FROM desired_state JOIN runs ON runs.id = desired_state.run_id WHERE desired_state.project_id = ANY (@project_ids::bigint[])
), reports AS (
    SELECT projects.id AS project_id, projects.org, app_reports.node_id, app_reports.project, phase, digest, commit, version,
           app_reports.generation, drained, health, damage
    FROM projects JOIN app_reports ON app_reports.project = projects.original_name WHERE projects.id = ANY (@project_ids::bigint[])
), alike AS (
    SELECT coalesce(desired.project_id, reports.project_id) AS project_id, rollout_id, reports.generation,
           node.unreachable, node.cordoned, node.reports, drained, undo, dry_run, untouched, forgotten, state, reported,
           action, proposal_id, why_skipped, drift, phase, health, digest, commit, version, reports.damage, node.damage AS node_damage,
           min(reports.project) AS project, array_agg(node.id::text) AS nodes, array_agg(coalesce(run_id::text, '')) AS runs
    FROM desired FULL JOIN reports ON reports.project_id = desired.project_id AND reports.node_id = desired.node_id
    JOIN node_standings node ON node.id = coalesce(desired.node_id, reports.node_id)
    WHERE (reports.org <> node.org) IS NOT TRUE
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24
)
SELECT alike.project_id::bigint AS project_id, alike.nodes::text[] AS nodes, alike.runs::text[] AS runs,
       alike.unreachable, alike.cordoned, alike.reports, alike.node_damage::text[] AS node_damage,
       (alike.rollout_id IS NOT NULL)::boolean AS asked,
       coalesce(alike.action::text, '')::text AS action, coalesce(alike.why_skipped, '')::text AS why_skipped,
       alike.drift::text[] AS drift,
       (alike.undo IS TRUE)::boolean AS undo, (alike.dry_run IS TRUE)::boolean AS dry_run,
       (alike.untouched IS TRUE)::boolean AS untouched, (alike.forgotten IS TRUE)::boolean AS forgotten,
       -- The constraints of runs tie these two to the state.
       (alike.state NOT IN ('queued', 'allocated', 'skipped') IS TRUE)::boolean AS started,
       (alike.state NOT IN ('queued', 'allocated', 'running') IS TRUE)::boolean AS ended,
       ((alike.reported = 'succeeded' AND NOT alike.dry_run) IS TRUE)::boolean AS succeeded,
       coalesce(rollouts.generation, 0)::bigint AS generation, coalesce(rollouts.cause::text, '')::text AS cause,
       ((rollouts.proposal_id = proposals.id) IS TRUE)::boolean AS own_proposal,
       coalesce(proposals.id::text, '')::text AS proposal_id, coalesce(proposals.digest::text, '')::text AS digest,
       coalesce(proposals.state::text, '')::text AS carried_state, proposals.closed_at AS carried_closed_at,
       (proposals.partial IS TRUE)::boolean AS carried_partial, (proposals.succeeded_at IS NOT NULL)::boolean AS carried_succeeded,
       (alike.phase IS NOT NULL)::boolean AS told,
       coalesce(alike.phase::text, '')::text AS phase, coalesce(alike.health::text, '')::text AS health,
       coalesce(alike.digest, '')::text AS app_digest, coalesce(alike.generation, 0)::bigint AS app_generation,
       coalesce(alike.commit, '')::text AS commit, coalesce(alike.version, '')::text AS version,
       (alike.drained IS TRUE)::boolean AS drained, alike.damage::text[] AS app_damage,
       (install.unknown_digest IS TRUE)::boolean AS unknown_digest, (install.unknown_generation IS TRUE)::boolean AS unknown_generation
FROM alike
LEFT JOIN rollouts ON rollouts.id = alike.rollout_id
LEFT JOIN proposals ON proposals.id = alike.proposal_id
LEFT JOIN LATERAL (
    SELECT unknown_digest, unknown_generation FROM installs
    WHERE installs.project_id = alike.project_id AND installs.node_id = alike.nodes[1] COLLATE "C" AND installs.project = alike.project LIMIT 1
) install ON true;
