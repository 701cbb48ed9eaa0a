-- The facts for rollout.Past. Each query reads history, so ask only about the runs whose rules need it.

-- name: RolledBackSince :many
-- The runs whose proposals have had a rollback since.
SELECT runs.id FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE runs.id = ANY (@ids::text[]) AND rollouts.generation < (
    SELECT max(undo.generation) FROM rollouts undo WHERE undo.proposal_id = runs.proposal_id AND undo.cause = 'rollback');

-- name: LastTurns :many
-- For each run, the latest turn that its node was given before it.
SELECT runs.id, turn.action, turn.closed_at
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN LATERAL (
    SELECT turns.action, turns.closed_at FROM turns
    WHERE turns.project_id = rollouts.project_id AND turns.node_id = runs.node_id AND turns.generation < rollouts.generation
    ORDER BY turns.closed_at DESC, turns.generation DESC LIMIT 1
) turn ON true
WHERE runs.id = ANY (@ids::text[]);

-- name: LastWholeDeploys :many
-- For each run, its node's part in the latest proposal that left no task out, and that succeeded or touched the node.
SELECT runs.id, latest.action, (latest.reported IS NOT DISTINCT FROM 'succeeded')::boolean AS succeeded,
       EXISTS (SELECT FROM rollouts undo JOIN runs back ON back.rollout_id = undo.id
               WHERE undo.proposal_id = latest.proposal_id AND undo.cause = 'rollback' AND undo.generation > latest.generation
                 AND back.node_id = runs.node_id) AS undone
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN LATERAL (
    SELECT its.action, its.reported, its.proposal_id, try.generation
    FROM runs its JOIN rollouts try ON try.id = its.rollout_id JOIN proposals whole ON whole.id = its.proposal_id
    WHERE its.node_id = runs.node_id AND try.project_id = rollouts.project_id AND its.action IN ('apply', 'stop')
      AND NOT whole.partial AND try.cause <> 'repair'
      AND (whole.succeeded_at IS NOT NULL OR (its.started_at IS NOT NULL AND NOT its.untouched))
    ORDER BY try.generation DESC LIMIT 1
) latest ON true
WHERE runs.id = ANY (@ids::text[]);

-- name: DeployedWhole :many
-- The projects in which a proposal that left no task out has succeeded.
SELECT projects.id FROM projects WHERE projects.id = ANY (@ids::bigint[]) AND EXISTS (
    SELECT FROM proposals whole WHERE whole.project_id = projects.id AND whole.succeeded_at IS NOT NULL AND NOT whole.partial);

-- name: CountRepairs :many
-- For each run, how often its proposal has lately been repaired on its node.
SELECT runs.id, (
    SELECT count(*) FROM rollouts repair JOIN runs mended ON mended.rollout_id = repair.id
    WHERE repair.project_id = rollouts.project_id AND repair.cause = 'repair'
      AND repair.started_at > now() - make_interval(secs => @seconds::float8)
      AND mended.node_id = runs.node_id AND mended.proposal_id = runs.proposal_id AND mended.state = 'succeeded') AS repairs
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id
WHERE runs.id = ANY (@ids::text[]);
