package settings

import (
	"encoding/json"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (c importChange) describe(res *deployv1.ImportFilesResponse) {
	res.Files, res.Changed = review.Imports(c.before.Files, c.after.Files), c.changes()
	for _, name := range text.Keys(c.before.Vars, c.after.Vars) {
		was, wasSet := c.project.Vars[name]
		is, isSet := c.vars[name]
		if !wasSet && !isSet {
			continue
		}
		res.Vars = append(res.Vars, &deployv1.VarChange{
			Name: name, Edit: review.Edit(wasSet, isSet, was == is), Origin: deployv1.Origin_ORIGIN_PROJECT,
			Before: jsonIf(wasSet, was), After: jsonIf(isSet, is),
		})
	}
}

func jsonIf(isSet bool, value string) string {
	if !isSet {
		return ""
	}
	quoted, _ := json.Marshal(value)
	return string(quoted)
}

// receipt lacks its actor and subject. It has each file's ciphertext by its digest, which ties a revision to it.
func (c importChange) receipt(files []*deployv1.ImportChange) ledger.Receipt {
	summary := fmt.Sprintf("import %d has %s and %s",
		c.after.Number, text.Count(len(c.after.Files), "file"), text.Count(len(c.after.Vars), "var"))
	var changes []ledger.Change
	for _, f := range files {
		if f.GetEdit() == deployv1.Edit_EDIT_UNCHANGED {
			continue
		}
		was, _ := c.before.Files.At(f.GetPath())
		is, _ := c.after.Files.At(f.GetPath())
		changes = append(changes, ledger.Change{Field: "files." + f.GetPath(), Before: string(was.Digest), After: string(is.Digest)})
		if names := present.ImportDetail(f); names != "" {
			changes = append(changes, ledger.Change{Field: "names." + f.GetPath(), After: names})
		}
		summary += fmt.Sprintf("; %s %s", wire.Word(f.GetEdit()), f.GetPath())
	}
	changes = append(changes, ledger.Changes(edit.VarFields(c.project.Vars), edit.VarFields(c.vars))...)
	return ledger.Receipt{Kind: ledger.ProjectImported, Summary: text.Storable(summary, 1000), Changes: changes}
}
