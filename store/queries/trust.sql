-- name: NoteNodeTrust :exec
INSERT INTO node_trust (node_id, digest, file, damage)
SELECT @node_id::text, @digest::text, coalesce(@file::bytea, ''), @damage::text
WHERE NOT EXISTS (SELECT FROM node_trust t WHERE (t.node_id, t.digest, t.damage) = (@node_id::text, @digest::text, @damage::text))
ON CONFLICT (node_id) DO UPDATE SET digest = excluded.digest, file = excluded.file, damage = excluded.damage;

-- name: ForgetNodeTrust :exec
DELETE FROM node_trust WHERE node_id = $1;

-- name: GetTrustFile :one
SELECT file FROM node_trust WHERE digest = $1 LIMIT 1;

-- name: ListNodeTrust :many
SELECT node_id, digest, damage FROM node_trust WHERE node_id = ANY (@nodes::text[]);

-- name: ListTrustReports :many
-- Those of the named nodes that ask for signatures, grouped by what they say. An old agent says only its keys.
SELECT array_agg(n.name ORDER BY n.name)::text[] AS nodes, (n.exited OR n.unreachable)::boolean AS offline,
       coalesce(t.digest, '')::text AS digest, coalesce(t.damage, '')::text AS damage,
       (CASE WHEN t.node_id IS NULL THEN array(SELECT jsonb_object_keys(n.trusted_keys)) END)::text[] AS keys
FROM nodes n LEFT JOIN node_trust t ON t.node_id = n.id
WHERE n.org = @org AND n.name = ANY (@names::text[]) AND n.removed_at IS NULL
  AND coalesce(t.digest <> '' OR t.damage <> '', n.trusted_keys <> '{}')
GROUP BY 2, 3, 4, 5 ORDER BY min(n.name);

-- name: ProposalsAwaitingSignatures :many
-- Pending proposals that have enough votes, so that a change to a trust file may be all that they wait for.
SELECT id FROM proposals
WHERE closed_at IS NULL AND state = 'pending' AND reason = '' AND cardinality(approvers) >= approvals_required
ORDER BY position;
