-- +goose Up

-- As an admin has given them. Empty means that they follow from the names of the project and its pool.
ALTER TABLE projects ADD app text NOT NULL DEFAULT '', ADD environment text NOT NULL DEFAULT '';

-- Who or what started it. A dispatch is its requester's. It is empty for an old one of which the log does not tell.
ALTER TABLE rollouts ADD started_by text NOT NULL DEFAULT '';

UPDATE rollouts SET started_by = proposals.requester FROM proposals
WHERE rollouts.cause = 'dispatch' AND proposals.id = rollouts.proposal_id;

UPDATE rollouts SET started_by = receipts.actor FROM receipts
WHERE rollouts.cause <> 'dispatch' AND receipts.kind = 'rollout.started' AND receipts.proposal_id = rollouts.proposal_id
  AND substring(encode(receipts.body, 'escape') FROM '"generation":([0-9]+)') = rollouts.generation::text;
