-- +goose Up

-- A stop succeeded and no stop task of it did, so the app may still run on its node. Rollouts count those as they end.
ALTER TABLE runs ADD COLUMN forgotten boolean NOT NULL DEFAULT false;
ALTER TABLE rollouts ADD COLUMN forgotten_runs integer NOT NULL DEFAULT 0;
CREATE INDEX forgotten_runs ON runs (id) WHERE forgotten;

-- The outcome of a bundle was never offered, and has no results to tell by.
UPDATE runs SET forgotten = true FROM rollouts
WHERE rollouts.id = runs.rollout_id AND runs.action = 'stop' AND NOT runs.undo AND runs.reported = 'succeeded'
  AND NOT runs.dry_run AND runs.offered_at IS NOT NULL
  AND EXISTS (SELECT FROM footprints
              WHERE footprints.project_id = rollouts.project_id AND footprints.node_id = runs.node_id AND applied > 0)
  AND NOT EXISTS (
      SELECT FROM run_results, json_array_elements(run_results.tasks) task
      WHERE run_id = runs.id AND task ->> 'key' NOT LIKE '(%' AND task ->> 'status' IN ('changed', 'unchanged'));

UPDATE rollouts SET forgotten_runs = counted.runs
FROM (SELECT rollout_id, count(*) AS runs FROM runs WHERE forgotten GROUP BY rollout_id) counted
WHERE rollouts.id = counted.rollout_id;
