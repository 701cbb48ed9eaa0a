-- +goose Up

-- Status asks for these few rows among all of an org's.
CREATE INDEX down_nodes ON nodes (org, name) WHERE removed_at IS NULL AND (exited OR unreachable);
CREATE INDEX drained_reports ON app_reports (project) WHERE drained;
CREATE INDEX listed_open_proposals ON proposals (scheduled, position) WHERE closed_at IS NULL;
CREATE INDEX unsigned_successes ON proposals (project_id) WHERE succeeded_at IS NOT NULL AND reason <> '';

-- Each project's changes are summed up by themselves, and one cause can hit every project.
CREATE INDEX untold_health_by_project ON untold_health (org, project);

CREATE OR REPLACE VIEW node_standings AS
SELECT nodes.id, nodes.name, nodes.hold, nodes.unreachable, nodes.cordoned,
    greatest(nodes.linked_at, node_pings.heard_at)::timestamptz AS heard_at,
    coalesce(node_reports.process <> '', false)::boolean AS reports,
    coalesce(node_reports.damage, '{}')::text[] AS damage,
    coalesce(node_reports.damage_at, nodes.linked_at)::timestamptz AS damage_at,
    nodes.org
FROM nodes
LEFT JOIN node_pings ON node_pings.node_id = nodes.id
LEFT JOIN node_reports ON node_reports.node_id = nodes.id
WHERE nodes.removed_at IS NULL;
