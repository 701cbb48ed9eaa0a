package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/text"
)

// Pairs is a repeatable KEY=VALUE flag. Unlike pflag's, it leaves commas and quotes in a value alone.
type Pairs map[string]string

// String implements pflag.Value.
func (p *Pairs) String() string { return text.Pairs(*p) }

// Type implements pflag.Value.
func (p *Pairs) Type() string { return "KEY=VALUE" }

// Set implements pflag.Value.
func (p *Pairs) Set(pair string) error {
	key, value, ok := strings.Cut(pair, "=")
	if !ok {
		return errors.New("write it as KEY=VALUE")
	}
	if earlier, twice := (*p)[key]; twice && earlier != value {
		return fmt.Errorf("%s is given twice", key)
	}
	if *p == nil {
		*p = Pairs{}
	}
	(*p)[key] = value
	return nil
}

// Names is a repeatable flag that refuses an empty name, which is mostly a shell variable that was not set.
type Names []string

// String implements pflag.Value.
func (n *Names) String() string { return strings.Join(*n, ",") }

// Type implements pflag.Value.
func (n *Names) Type() string { return "NAME" }

// Set implements pflag.Value.
func (n *Names) Set(list string) error {
	if *n = append(*n, strings.Split(list, ",")...); slices.Contains(*n, "") {
		return errors.New("a name is empty")
	}
	return nil
}
