-- name: ProjectOverviews :many
-- What status says of each project besides its settings and its nodes.
SELECT projects.id,
    ARRAY(SELECT proposals.id FROM proposals
          WHERE proposals.project_id = projects.id AND exception <> '' AND reviewed_by = '' AND state = 'dispatched'
          ORDER BY position)::text[] AS unreviewed,
    coalesce((SELECT proposals.id FROM last_successes JOIN proposals ON proposals.id = last_successes.proposal_id
              WHERE last_successes.project_id = projects.id AND proposals.reason <> ''), '')::text AS unsigned_success,
    coalesce((SELECT proposals.id FROM proposals
              WHERE proposals.project_id = projects.id AND state = 'dispatched' AND kind IN ('job', 'check')
              ORDER BY closed_at DESC LIMIT 1), '')::text AS last_one_off,
    ARRAY(SELECT name FROM abandoned_nodes WHERE abandoned_nodes.project_id = projects.id ORDER BY name)::text[] AS abandoned,
    ARRAY(SELECT name FROM drained_nodes WHERE drained_nodes.project_id = projects.id ORDER BY name)::text[] AS drained,
    (SELECT count(*) FROM desired_state WHERE desired_state.project_id = projects.id) AS instances
FROM projects WHERE projects.id = ANY (@ids::bigint[]);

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

-- name: HasEarlierDeploy :one
SELECT EXISTS (
    SELECT FROM proposals JOIN projects ON projects.id = proposals.project_id
    WHERE projects.id = $1 AND proposals.succeeded_at IS NOT NULL AND proposals.kind = 'apply' AND proposals.id <> projects.base_proposal_id);

-- name: PromotionSources :many
-- The other projects of the same repository and folder, whose last success is a deploy.
SELECT others.name FROM projects own JOIN projects others USING (org, repository, path)
WHERE own.id = $1 AND others.id <> own.id AND (
    SELECT kind FROM proposals WHERE project_id = others.id AND succeeded_at IS NOT NULL ORDER BY closed_at DESC LIMIT 1) = 'apply'
ORDER BY others.name;
