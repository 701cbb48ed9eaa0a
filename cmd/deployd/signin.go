package main

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/backend/sso"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/server"
)

const maxLapse = 24 * time.Hour

// signInFlags say where people reach the server, and how they sign in.
type signInFlags struct{ secretFile, signingOrigin string }

func (s *signInFlags) flags(flags *pflag.FlagSet, cfg *server.Config) {
	flags.StringVar(&cfg.URL, "url", "", "the `URL` at which people and CI jobs reach the API and the console (default: from --listen)")
	flags.StringVar(&s.signingOrigin, "signing-origin", "", "the `URL` of the page on which people sign with passkeys; it needs a host of its own")
	flags.StringVar(&cfg.Fleet.IDTokenIssuer, "id-token-issuer", "", "the issuer `URL` of runs' OIDC tokens, where clouds find their keys (default: --url)")
	flags.StringVar(&cfg.SSO.Issuer, "oidc-issuer", "", "`URL` of the OIDC provider that people sign in through")
	flags.StringVar(&cfg.SSO.ClientID, "oidc-client-id", "", "this installation's client `ID` there")
	flags.StringVar(&s.secretFile, "oidc-client-secret-file", "", "`file` that has the client's secret, if it has one")
	flags.StringSliceVar(&cfg.SSO.Scopes, "oidc-scopes", nil, "scopes to ask for (default: email, and those of profile, groups and offline_access that the provider allows)")
	flags.StringVar(&cfg.SSO.GroupsClaim, "oidc-groups-claim", "groups", "the `claim` that lists a person's groups; with Google, their domain stands in for it")
	flags.BoolVar(&cfg.SSO.TrustEmail, "oidc-trust-email", false, "take addresses that the provider does not call verified; only where people cannot choose their own")
	program.DurationVar(flags, &cfg.SSO.Lapse, "oidc-lapse", sso.DefaultLapse, "how long rights from SSO last unless the provider confirms them")
}

// load needs the API's listener.
func (s *signInFlags) load(proc program.Process, cfg *server.Config, hostname string) (err error) {
	scheme := map[bool]string{true: "https://", false: "http://"}[cfg.TLS != nil]
	cfg.URL = strings.TrimSuffix(cmp.Or(cfg.URL, scheme+reachableAt(cfg.API, hostname)), "/")
	cfg.Fleet.IDTokenIssuer = strings.TrimSuffix(cfg.Fleet.IDTokenIssuer, "/")
	if issuer := cfg.Fleet.IDTokenIssuer; issuer != "" {
		if u, err := url.Parse(issuer); err != nil || issuer != u.Scheme+"://"+u.Host+u.EscapedPath() || !credential.IsGuarded(u) {
			return fault.New(fault.InvalidArgument, "--id-token-issuer must be an https URL with no query, such as https://id.example.com/deploy")
		}
	}
	u, err := url.Parse(cfg.URL)
	if err != nil || cfg.URL != u.Scheme+"://"+u.Host || !credential.IsGuarded(u) {
		return fault.New(fault.InvalidArgument, "--url must be an https URL with no path, such as https://deploy.example.com")
	}
	if cfg.SigningOrigin, err = readSigningOrigin(s.signingOrigin, u); err != nil {
		return err
	}
	switch provider := cfg.SSO; {
	case provider.Issuer == "" && provider.ClientID == "" && s.secretFile == "":
		return nil
	case provider.Issuer == "" || provider.ClientID == "":
		return fault.New(fault.InvalidArgument, "single sign-on needs both --oidc-issuer and --oidc-client-id")
	case provider.Lapse < time.Second || provider.Lapse > maxLapse:
		return fault.New(fault.InvalidArgument, "--oidc-lapse must be from a second to 24h")
	case s.secretFile != "":
		if cfg.SSO.ClientSecret, err = proc.ReadSecret(s.secretFile, "Client secret"); err != nil {
			return err
		}
	}
	return sso.CheckIssuer(cfg.SSO.Issuer)
}

// readSigningOrigin refuses a host whose passkeys the console's pages could use: its own, on any port, or a parent.
func readSigningOrigin(address string, console *url.URL) (signed.Origin, error) {
	if address == "" {
		return "", nil
	}
	origin, err := signed.ParseOrigin(address)
	if err != nil {
		return "", fault.New(fault.InvalidArgument, "--signing-origin: %v", err)
	}
	if host := strings.TrimSuffix(strings.ToLower(console.Hostname()), "."); strings.HasSuffix("."+host, "."+origin.Host()) {
		return "", fault.New(fault.InvalidArgument,
			"--signing-origin must not have the console's host, or a parent of it: a page of %s could use its passkeys", host).
			WithHint("Put the signing page on a host that this server cannot write to, such as sign.example.com.")
	}
	return origin, nil
}
