-- +goose Up

-- A project's earlier names, oldest first. They stay taken. Revisions have the original name, and so do nodes.
ALTER TABLE projects ADD former_names text[] NOT NULL DEFAULT '{}';
ALTER TABLE projects ADD original_name text COLLATE "C" NOT NULL GENERATED ALWAYS AS (coalesce(former_names[1], name)) STORED;
CREATE UNIQUE INDEX projects_by_original_name ON projects (org, original_name);
CREATE INDEX renamed_projects ON projects (org) WHERE former_names <> '{}';

CREATE OR REPLACE VIEW installs AS
SELECT projects.id AS project_id,
    app_reports.node_id, app_reports.project, app_reports.sequence, app_reports.phase, app_reports.digest,
    app_reports.commit, app_reports.generation, app_reports.drained, app_reports.volume_services, app_reports.drift,
    app_reports.drift_checked, app_reports.health, app_reports.health_reason, app_reports.damage,
    app_reports.installed_at, app_reports.drained_at, app_reports.drift_at, app_reports.health_at,
    app_reports.damage_at,
    proposals.id AS proposal_id, proposals.closed_at AS dispatched_at,
    (app_reports.digest <> '' AND proposals.id IS NULL)::boolean AS unknown_digest,
    (app_reports.generation > projects.generation)::boolean AS unknown_generation
FROM app_reports
JOIN nodes ON nodes.id = app_reports.node_id AND nodes.removed_at IS NULL
JOIN projects ON projects.org = nodes.org AND projects.original_name = app_reports.project
-- A proposal has a rollout once it is dispatched, or once a recovery has found it on a node.
LEFT JOIN proposals ON proposals.id = (
    SELECT same.id FROM proposals same
    WHERE same.digest = app_reports.digest AND same.project_id = projects.id AND same.kind = 'apply'
      AND (same.state = 'dispatched' OR EXISTS (SELECT FROM rollouts WHERE rollouts.proposal_id = same.id))
    ORDER BY same.closed_at DESC LIMIT 1);

-- A grant may be removed under another name than it was given under.
CREATE OR REPLACE VIEW audit.grants AS
SELECT g.receipt -> 'changes' -> 0 ->> 'after' AS user_name, g.receipt -> 'changes' -> 0 ->> 'field' AS role, g.org, g.project,
       g.actor AS granted_by, g.time AS granted_at,
       (SELECT min(r.time) FROM audit.receipts r
        WHERE r.kind = 'grant.removed' AND r.number > g.number AND r.org = g.org
          AND coalesce(r.receipt -> 'former_names' ->> 0, r.project) IS NOT DISTINCT FROM coalesce(g.receipt -> 'former_names' ->> 0, g.project)
          AND r.receipt -> 'changes' -> 0 ->> 'field' = g.receipt -> 'changes' -> 0 ->> 'field'
          AND r.receipt -> 'changes' -> 0 ->> 'before' = g.receipt -> 'changes' -> 0 ->> 'after') AS removed_at
FROM audit.receipts g WHERE g.kind = 'grant.added';
