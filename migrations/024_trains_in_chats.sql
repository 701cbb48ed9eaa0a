-- +goose Up

-- A chat that was given the usual kinds gets those that have joined them.
UPDATE webhooks SET kinds = kinds || ARRAY['train.paused', 'train.failed', 'train.canceled']
WHERE format <> 'json' AND kinds = ARRAY[
    'proposal.prepared', 'proposal.rejected', 'proposal.withdrawn', 'proposal.stale', 'proposal.expired', 'proposal.break_glass',
    'proposal.on_call', 'rollout.paused', 'rollout.succeeded', 'rollout.noop', 'rollout.failed', 'rollout.canceled', 'health.summary'];
