-- name: PeerNodes :many
SELECT name, pool, peer_address, labels, (drained_by IS NOT NULL)::boolean AS drained FROM nodes WHERE org = $1 AND removed_at IS NULL;

-- name: PoolAllowances :many
SELECT name, allowed_projects FROM pools WHERE org = $1;

-- name: PeerProjects :many
-- The projects that have or had one of the names, each with the nodes whose desired state is to run it.
SELECT projects.name, projects.former_names, projects.pool,
    ARRAY(SELECT nodes.name FROM desired_state JOIN runs ON runs.id = desired_state.run_id JOIN nodes ON nodes.id = desired_state.node_id
          WHERE desired_state.project_id = projects.id AND runs.action = 'apply' AND nodes.removed_at IS NULL)::text[] AS nodes
FROM projects WHERE projects.org = @org AND (projects.name = ANY (@names::text[]) OR (former_names <> '{}' AND former_names && @names::text[]));

-- name: PutProposalPeers :exec
INSERT INTO proposal_peers (proposal_id, summaries, only_peers) VALUES ($1, $2, $3);

-- name: DeployedPeers :many
-- The peers of each project's last success. It leaves out a project that a deploy or a train is changing.
SELECT projects.id AS project_id, proposals.digest, proposal_peers.summaries
FROM last_successes JOIN proposal_peers USING (proposal_id)
JOIN proposals ON proposals.id = last_successes.proposal_id JOIN projects ON projects.id = last_successes.project_id
WHERE last_successes.project_id = ANY (@project_ids::bigint[]) AND projects.archived_at IS NULL AND projects.taken_by IS NULL
  AND NOT EXISTS (SELECT FROM rollouts WHERE rollouts.project_id = projects.id AND rollouts.proposal_id = projects.base_proposal_id
                  AND rollouts.proposal_id <> proposals.id AND rollouts.state IN ('running', 'paused'));

-- name: OpenProposalsWithPeers :many
-- It leaves out the members of a train that has started. Each of those is resolved again in its turn.
SELECT sqlc.embed(proposals), sqlc.embed(projects)
FROM proposals JOIN proposal_peers ON proposal_peers.proposal_id = proposals.id JOIN projects ON projects.id = proposals.project_id
WHERE proposals.closed_at IS NULL AND projects.taken_by IS NULL ORDER BY proposals.position;

-- name: CountProjectsLosingPeers :one
-- The other projects whose last success has as peers the nodes of this one, by any of its names, or a node that is to be drained.
SELECT count(*) FROM projects JOIN last_successes ON last_successes.project_id = projects.id JOIN proposal_peers USING (proposal_id)
WHERE projects.org = @org AND projects.id <> @project_id AND EXISTS (
    SELECT FROM jsonb_each(proposal_peers.summaries) AS one
    WHERE one.value ->> 'project' = ANY (@names::text[]) OR EXISTS (
        SELECT FROM nodes WHERE nodes.org = @org AND nodes.name = @drained::text AND nodes.removed_at IS NULL
          AND nodes.pool = coalesce(one.value ->> 'pool', projects.pool) AND nodes.labels @> (one.value -> 'labels')));
