-- name: CreateProjectKey :exec
INSERT INTO project_keys (project_id, version, recipient, sealed_identity) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: ProjectKeyVersions :many
-- The latest of each project, or 0 if it has no key.
SELECT projects.id, projects.org, projects.original_name, coalesce(max(project_keys.version), 0)::integer AS version
FROM projects LEFT JOIN project_keys ON project_keys.project_id = projects.id GROUP BY projects.id ORDER BY projects.id;

-- name: ListProjectKeys :many
-- The latest first.
SELECT project_keys.* FROM project_keys JOIN projects ON projects.id = project_keys.project_id
WHERE projects.org = $1 AND projects.original_name = $2 ORDER BY project_keys.version DESC;

-- name: ProjectsWithKeys :many
SELECT projects.org, projects.name, project_keys.recipient
FROM project_keys JOIN projects ON projects.id = project_keys.project_id
WHERE project_keys.recipient = ANY (@recipients::text[]) ORDER BY projects.org, projects.name;

-- name: PoolsWithKeys :many
SELECT org, name, recipient FROM pools WHERE recipient = ANY (@recipients::text[]) ORDER BY org, name;

-- name: SetNodeRecipient :exec
UPDATE nodes SET recipient = $2 WHERE id = $1;

-- name: NodeRecipient :one
SELECT recipient FROM nodes WHERE id = $1;

-- name: OrgRecipients :many
SELECT id, name, pool, labels, recipient FROM nodes WHERE org = $1 AND removed_at IS NULL ORDER BY name;

-- name: LatestRevisions :many
-- For each project, the revision of its last apply or stop or, if it has had none, of its last job.
SELECT projects.name, revisions.digest, revisions.body,
       (proposals.created_at < project_keys.created_at)::boolean AS predates_key,
       (releases.files IS NULL)::boolean AS pruned
FROM projects
JOIN project_keys ON project_keys.project_id = projects.id AND project_keys.version = 1
JOIN proposals ON proposals.id = coalesce(projects.base_proposal_id, (
    SELECT job.id FROM proposals job WHERE job.project_id = projects.id AND job.kind = 'job' AND job.state = 'dispatched'
    ORDER BY job.closed_at DESC LIMIT 1))
JOIN revisions ON revisions.digest = proposals.digest
JOIN releases ON releases.digest = revisions.release
WHERE projects.org = @org AND projects.name > @after AND projects.archived_at IS NULL
  AND (@whole_org::boolean OR projects.name = ANY (@visible::text[]))
ORDER BY projects.name LIMIT @page_size;
