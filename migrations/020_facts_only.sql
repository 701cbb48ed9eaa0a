-- +goose Up

-- What these decided is decided in internal/model/rollout.
DROP VIEW halted, instances, standing;

-- The last proposal of each project that succeeded.
CREATE VIEW last_successes AS
SELECT projects.id AS project_id, proposals.id AS proposal_id FROM projects
JOIN proposals ON proposals.id = (
    SELECT good.id FROM proposals good WHERE good.project_id = projects.id AND good.succeeded_at IS NOT NULL
    ORDER BY good.closed_at DESC LIMIT 1);
