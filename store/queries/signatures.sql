-- name: PutSignature :exec
INSERT INTO signatures (proposal_id, signer, key, statement, signature, expires_at) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (proposal_id, signer) DO UPDATE SET key = $3, statement = $4, signature = $5, expires_at = $6;

-- name: ListSignatures :many
SELECT * FROM signatures WHERE proposal_id = ANY (@proposal_ids::text[]) ORDER BY signer;

-- name: FreshSigners :many
SELECT signer FROM signatures WHERE proposal_id = $1 AND expires_at > clock_timestamp() ORDER BY signer;

-- name: ProposalsWithDigest :many
SELECT id FROM proposals WHERE project_id = $1 AND digest = $2 ORDER BY position DESC LIMIT 100;

-- name: NoteAwaitingSignatures :execrows
-- A dispatched proposal has a reason only while a catch-up waits: for fresh signatures, or as NoteBarredFollowers says.
UPDATE proposals SET reason = $2, detail = $3 WHERE id = $1 AND state = 'dispatched' AND reason <> $2;

-- name: NodePlatforms :many
SELECT DISTINCT (facts->>'os' || '/' || (facts->>'arch'))::text FROM nodes
WHERE org = @org AND name = ANY (@names::text[]) AND removed_at IS NULL AND facts ?& array['os', 'arch'] ORDER BY 1;

-- name: SignerNeedsRevision :one
-- Whether it is the revision of that proposal, or of a member of that train, or one that its project dispatched earlier.
SELECT EXISTS (
    SELECT FROM proposals signed JOIN proposals other ON other.project_id = signed.project_id
    WHERE (signed.id = @signs_for::text OR signed.train_id = @signs_for::text) AND other.digest = @digest
      AND (other.id = signed.id OR (other.state = 'dispatched' AND other.position < signed.position))
);
