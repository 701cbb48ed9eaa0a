package auth

import (
	"crypto/fips140"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/sso"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/store"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// Sealing fails only where Go refuses X25519, in its strict FIPS mode. Go reads that setting as a process starts,
// so the test runs itself again.
func TestARefreshTokenThatCannotBeSealedLeavesTheStoredOne(t *testing.T) {
	testkit.NeedPostgres(t)
	if !fips140.Enforced() {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "GODEBUG=fips140=only")
		output, err := child.CombinedOutput()
		testkit.Contains(t, string(output), "--- PASS: "+t.Name())
		testkit.Must(t, err)
		return
	}

	var s *Service
	stored := func() db.Identity {
		identities, err := s.store.Read().ListIdentities(t.Context(), []string{"ann"})
		testkit.Must(t, err)
		return identities[0]
	}
	storedToken := func() (token []byte) {
		fips140.WithoutEnforcement(func() {
			var err error
			token, err = s.store.MasterKey().Open(refreshPurpose("ann"), stored().SealedRefresh)
			testkit.Must(t, err)
		})
		return token
	}
	fips140.WithoutEnforcement(func() {
		s = serviceWithIdentity(t)
		testkit.Must(t, s.keepRefresh(t.Context(), stored(), sso.Person{Refresh: "first"}))
	})
	testkit.Equal(t, "the token that was sealed", string(storedToken()), "first")

	testkit.Fails(t, s.keepRefresh(t.Context(), stored(), sso.Person{Refresh: "second"}), "X25519")
	testkit.Equal(t, "the token after the failure", string(storedToken()), "first")
}

// serviceWithIdentity returns a Service whose provider knows ann.
func serviceWithIdentity(t *testing.T) *Service {
	t.Helper()
	cfg := store.Config{
		DatabaseURL: testkit.MigratedDatabase(t), MasterKeyFile: filepath.Join(t.TempDir(), "key"),
		Logger: slog.New(slog.DiscardHandler),
	}
	_, err := store.Init(t.Context(), cfg, "ann")
	testkit.Must(t, err)
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, `INSERT INTO identities (user_name, issuer, subject, sealed_refresh)
		VALUES ('ann', 'https://sso.example.com', '1', 'spent')`))
	st, err := store.Open(t.Context(), cfg)
	testkit.Must(t, err)
	t.Cleanup(st.Close)
	return New(Config{Store: st})
}
