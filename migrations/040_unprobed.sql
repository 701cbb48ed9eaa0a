-- +goose Up

ALTER DOMAIN app_health DROP CONSTRAINT app_health_check;
ALTER DOMAIN app_health ADD CHECK (VALUE IN ('', 'healthy', 'unhealthy', 'unchecked', 'unprobed'));
