package program

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/text"
)

const maxSecret = 64 << 10

// ReadSecret reads a token or key from a file or, for "-", from standard input,
// where a terminal is prompted. Secrets never come as arguments, which other users can see.
func ReadSecret(path, prompt string) (string, error) {
	var raw []byte
	var err error
	switch stdin := int(os.Stdin.Fd()); {
	case path != "-":
		raw, err = os.ReadFile(path)
	case term.IsTerminal(stdin):
		fmt.Fprintf(os.Stderr, "%s: ", prompt)
		raw, err = term.ReadPassword(stdin)
		fmt.Fprintln(os.Stderr)
	default:
		raw, err = io.ReadAll(io.LimitReader(os.Stdin, maxSecret))
	}
	if err != nil {
		return "", fault.New(fault.InvalidArgument, "cannot read the %s: %v", strings.ToLower(prompt), err)
	}
	secret, ok := text.FromFile(raw)
	if secret = strings.TrimSpace(secret); !ok || secret == "" {
		return "", fault.New(fault.InvalidArgument, "the %s is empty, or is not text", strings.ToLower(prompt))
	}
	return secret, nil
}
