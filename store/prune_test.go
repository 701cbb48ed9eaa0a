package store

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestDeadTokensArePrunedAndWhoHasSignedInIsNotForgotten(t *testing.T) {
	cfg, _ := install(t)
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, `
		DELETE FROM tokens;
		INSERT INTO tokens (id, user_name, hash, description, created_by, created_at, expires_at, revoked_at, session_of, job, unused)
		SELECT id, who, id::bytea, '', '', now() - made * interval '1 day', now() + ends * interval '1 day',
		       now() - revoked * interval '1 day', parent, job::jsonb, unused
		FROM (VALUES ('live',        'ann', 99,  1,   NULL, '',       NULL, false),
		             ('just-ended',  'ann', 99,  -29, NULL, '',       NULL, false),
		             ('expired',     'ann', 98,  -31, NULL, '',       NULL, false),
		             ('revoked',     'ann', 97,  300, 31,   '',       NULL, false),
		             ('parent',      'ann', 96,  -31, NULL, '',       NULL, false),
		             ('session',     'ann', 1,   1,   NULL, 'parent', NULL, false),
		             ('with-code',   'ann', 95,  -31, NULL, '',       NULL, false),
		             ('anns-last',   'ann', 50,  -31, NULL, '',       NULL, false),
		             ('bobs-only',   'bob', 400, -35, NULL, '',       NULL, false),
		             ('bobs-job',    'bob', 40,  -39, NULL, '',       '{}', false),
		             ('bobs-unused', 'bob', 40,  -39, NULL, '',       NULL, true),
		             ('cys-unused',  'cy',  40,  -39, NULL, '',       NULL, true)
		) given (id, who, made, ends, revoked, parent, job, unused);
		INSERT INTO sign_in_codes VALUES ('a', 'expired', '', now() - interval '40 days'), ('b', 'with-code', '', now() + interval '1 hour');
		INSERT INTO pool_tokens (id, org, pool, hash, description, labels, created_by, expires_at, revoked_at, max_uses)
		SELECT id, 'default', 'default', id::bytea, '', '{}', '', now() + ends * interval '1 day', now() - revoked * interval '1 day', 0
		FROM (VALUES ('live', 1, NULL), ('just-revoked', 1, 29), ('revoked', 1, 31), ('expired', -31, NULL)) given (id, ends, revoked)`))
	s := open(t, cfg)
	testkit.Must(t, s.PruneRows(t.Context()))

	left := func(table string) string {
		return testkit.Query(t, cfg.DatabaseURL, `SELECT string_agg(id, ' ' ORDER BY id COLLATE "C") FROM `+table)
	}
	testkit.Equal(t, "tokens", left("tokens"), "anns-last bobs-only just-ended live parent session with-code")
	testkit.Equal(t, "pool tokens", left("pool_tokens"), "just-revoked live")
	returning, err := s.Read().HasSignedIn(t.Context(), "bob", "new")
	testkit.Must(t, err)
	testkit.Equal(t, "bob has signed in before", returning, true)
}

func TestAnImportedFileIsPrunedOnlyOnceNothingNamesIt(t *testing.T) {
	cfg, _ := install(t)
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, `
		SET session_replication_role = replica;
		INSERT INTO imported_files
		SELECT 1, 'sha256:' || encode(sha256(name::bytea), 'hex'), name::bytea, now() - replaced * interval '1 hour'
		FROM (VALUES ('current', NULL), ('just-replaced', 23), ('named', 25), ('unused', 25)) given (name, replaced);
		INSERT INTO revisions (digest, body, targets, release, imports)
		SELECT digest, ciphertext, '', digest, ARRAY[digest] FROM imported_files WHERE ciphertext = 'named'`))
	testkit.Must(t, open(t, cfg).PruneRows(t.Context()))
	testkit.Equal(t, "what is left", testkit.Query(t, cfg.DatabaseURL,
		`SELECT string_agg(encode(ciphertext, 'escape'), ' ' ORDER BY ciphertext) FROM imported_files`), "current just-replaced named")
}
