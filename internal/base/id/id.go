// Package id makes identifiers and secrets, and checks the names that people choose.
package id

import (
	"crypto/rand"
	"crypto/sha256"
	"strings"
)

type (
	// Proposal follows a change from Prepare to the end of its rollout.
	Proposal string
	// Train identifies proposals that are approved together and run in stages.
	Train string
	// Node is a node's identity, which outlasts any use of its name.
	Node string
	// Run identifies one node's share of a rollout.
	Run string
	// Token identifies a bearer or pool token without revealing it.
	Token string
	// User is a user's name.
	User string
)

// NewProposal returns a fresh ID, short enough to type.
func NewProposal() Proposal { return Proposal("p-" + random(10)) }

const trainPrefix = "tr-"

// NewTrain returns a fresh ID, short enough to type.
func NewTrain() Train { return Train(trainPrefix + random(10)) }

// IsTrain reports whether what a person has given, where a proposal or a train is meant, is a train's ID.
func IsTrain(given string) bool { return strings.HasPrefix(given, trainPrefix) }

// NewNode returns a fresh ID.
func NewNode() Node { return Node("n-" + random(16)) }

// NewRun returns a fresh ID.
func NewRun() Run { return Run("r-" + random(20)) }

// NewToken returns a fresh ID.
func NewToken() Token { return Token("t-" + random(10)) }

// NewInstallation returns a fresh ID.
func NewInstallation() string { return "i-" + random(20) }

// NewSecret returns 130 random bits.
func NewSecret() string { return random(26) }

// NewBearerSecret returns the secret of a bearer token. Secret scanners know it by its prefix.
func NewBearerSecret() string { return "cstoken_" + NewSecret() }

// HashSecret returns what the database keeps of a secret. Secrets are random,
// so a slow hash would add nothing.
func HashSecret(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func random(length int) string { return strings.ToLower(rand.Text()[:length]) }

// Strings converts IDs for a query or a message.
func Strings[T ~string](ids []T) []string {
	out := make([]string, len(ids))
	for i, id := range ids {
		out[i] = string(id)
	}
	return out
}
