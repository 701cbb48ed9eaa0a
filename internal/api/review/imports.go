package review

import (
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Imports compares two lists of imported files, by ciphertext and by the import that last changed each name.
func Imports(before, after plan.Imports) (changes []*deployv1.ImportChange) {
	paths := map[string]bool{}
	for _, list := range []plan.Imports{before, after} {
		for _, i := range list {
			paths[i.Path] = true
		}
	}
	for _, path := range text.Keys(paths) {
		was, wasThere := before.At(path)
		is, isThere := after.At(path)
		c := &deployv1.ImportChange{
			Path: path, Edit: Edit(wasThere, isThere, was.Fingerprint() == is.Fingerprint()),
			Env: is.Format.IsEnv() || (!isThere && was.Format.IsEnv()),
		}
		for _, name := range text.Keys(was.Variables, is.Variables) {
			switch earlier, now := was.Variables[name].Since, is.Variables[name].Since; {
			case earlier == "":
				c.Added = append(c.Added, name)
			case now == "":
				c.Removed = append(c.Removed, name)
			case earlier != now:
				c.Changed = append(c.Changed, name)
			default:
				c.Unchanged = append(c.Unchanged, name)
			}
		}
		changes = append(changes, c)
	}
	return changes
}
