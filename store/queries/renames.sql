-- name: RenameProject :one
-- Without a Compose name of its own, an exported project would get a stack of the new name, and empty volumes.
UPDATE projects SET name = @name, former_names = former_names || name::text,
    compose_name = CASE WHEN compose_name = '' THEN original_name ELSE compose_name END
WHERE id = @id RETURNING *;

-- name: RenameReferences :exec
-- Every row that names a project, and that a node does not write.
WITH roles AS (
    UPDATE grants SET project = @new_name::text WHERE grants.org = @org::text AND grants.project = @old_name::text
), sso AS (
    UPDATE mappings SET project = @new_name::text WHERE mappings.org = @org::text AND mappings.project = @old_name::text
), jobs AS (
    UPDATE job_rules SET project = @new_name::text WHERE job_rules.org = @org::text AND job_rules.project = @old_name::text
), hooks AS (
    UPDATE webhooks SET project = @new_name::text WHERE webhooks.org = @org::text AND webhooks.project = @old_name::text
), allowed AS (
    UPDATE pools SET allowed_projects = array(
        SELECT DISTINCT unnest(array_replace(allowed_projects, @old_name::text, @new_name::text)) ORDER BY 1)
    WHERE pools.org = @org::text AND @old_name::text = ANY (allowed_projects)
), policies AS (
    UPDATE projects SET policy = jsonb_set(policy, '{promote,from}', to_jsonb(@new_name::text))
    WHERE projects.org = @org::text AND projects.policy #>> '{promote,from}' = @old_name::text
)
UPDATE proposals SET
    change = CASE WHEN change #>> '{promoted,from}' = @old_name::text
        THEN jsonb_set(change, '{promoted,from}', to_jsonb(@new_name::text)) ELSE change END,
    requirement = CASE WHEN requirement #>> '{promote,from}' = @old_name::text
        THEN jsonb_set(requirement, '{promote,from}', to_jsonb(@new_name::text)) ELSE requirement END
WHERE project_id IN (SELECT own.id FROM projects own WHERE own.org = @org::text)
  AND @old_name::text IN (change #>> '{promoted,from}', requirement #>> '{promote,from}');

-- name: PoolsAllowingOnly :many
-- Those that list the one name, and not the other.
SELECT name FROM pools
WHERE org = @org AND @listed::text = ANY (allowed_projects) AND NOT @unlisted::text = ANY (allowed_projects) ORDER BY name;

-- name: RenamedProjects :many
-- Those of any org that have, or had, one of the names.
SELECT org, name, former_names FROM projects WHERE former_names <> '{}' AND (former_names || name::text) && @names::text[];
