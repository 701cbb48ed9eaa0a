package credential

import (
	"crypto/rsa"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/memo"
)

// GitHubApp is one installation of an app, which gets tokens that last an hour.
type GitHubApp struct {
	// ID is the app's ID or its client ID.
	ID           string `json:"id"`
	Installation int64  `json:"installation"`
	// Key is in PEM. It is apart from Credential.Secret, so that nothing can send it as a password.
	Key string `json:"key"`
}

var isAppID = memo.Pattern(`^[\w.]{1,64}$`)

// PrivateKey reads the key.
func (a GitHubApp) PrivateKey() (*rsa.PrivateKey, error) {
	parsed, _ := ssh.ParseRawPrivateKey([]byte(a.Key))
	if key, isRSA := parsed.(*rsa.PrivateKey); isRSA {
		return key, nil
	}
	return nil, fault.New(fault.InvalidArgument, "the secret of a GitHub App must be its private key, in the PEM file that GitHub makes")
}

func (a GitHubApp) String() string {
	return fmt.Sprintf("GitHub App %s, installation %d", a.ID, a.Installation)
}

func (c Credential) checkApp() error {
	switch {
	case (c.Kind != HTTPS && c.Kind != Forge) || c.User != "":
		return fault.New(fault.InvalidArgument, "a GitHub App is a credential of the kind https or forge, and has no user")
	case !isAppID(c.App.ID) || c.App.Installation <= 0:
		return fault.New(fault.InvalidArgument, "a GitHub App needs its ID or client ID, and the number of its installation").
			WithHint("Give --github-app and --github-installation. The number ends the address of the installation's settings page.")
	}
	_, err := c.App.PrivateKey()
	return err
}
