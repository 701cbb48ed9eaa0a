package edit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Record completes the receipt and records it, if anything has changed.
func Record(tx *store.Tx, before, after map[string]string, receipt ledger.Receipt) []*deployv1.Change {
	if receipt.Changes = ledger.Changes(before, after); len(receipt.Changes) > 0 {
		receipt.Summary += ": " + Summary(receipt.Changes)
		tx.Record(receipt)
	}
	return wire.Changes(receipt.Changes)
}

// Summary words changes for a receipt.
func Summary(changes []ledger.Change) string {
	var parts []string
	for _, c := range changes {
		parts = append(parts, fmt.Sprintf("%s from %.100s to %.100s", c.Field, OrUnset(c.Before), OrUnset(c.After)))
	}
	return text.Storable("changed "+strings.Join(parts, ", "), 1000)
}

// OrUnset words an empty value.
func OrUnset(value string) string { return cmp.Or(value, "unset") }

// ListField spells a list as one field, for Record.
func ListField(name string, items []string) map[string]string {
	return map[string]string{name: strings.Join(items, ",")}
}

// VarFields quotes the values, so that an empty one differs from none.
func VarFields(vars map[string]string) map[string]string {
	fields := map[string]string{}
	for name, value := range vars {
		fields["vars."+name] = fmt.Sprintf("%q", value)
	}
	return fields
}
