package present

import (
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// inert puts an apostrophe before whatever a spreadsheet could take for a formula. Where semicolons separate
// cells, it splits this one at each, whatever the quotes, so a formula can start there too. Tabs and line breaks become escapes.
func inert(cell string) string {
	parts := strings.Split(text.Line(cell), ";")
	for i, part := range parts {
		start := strings.TrimLeftFunc(part, func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// WriteCSV writes one record, in which no cell can act as a formula.
func WriteCSV(w io.Writer, cells ...string) error {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = inert(cell)
	}
	return csv.NewWriter(w).WriteAll([][]string{safe})
}

// ReceiptColumns head ReceiptCells.
var ReceiptColumns = []string{
	"number", "time", "kind", "actor", "via", "org", "project", "proposal_id", "digest", "commit", "node", "run_id",
	"approvers", "reason", "summary", "version", "artifacts", "train_id",
}

// ReceiptCells returns a receipt as a record.
func ReceiptCells(r *deployv1.Receipt) []string {
	return []string{
		fmt.Sprint(r.GetNumber()), r.GetTime().AsTime().Format(time.RFC3339Nano), r.GetKind(), r.GetActor(), r.GetVia(), r.GetOrg(), r.GetProject(),
		r.GetProposalId(), r.GetDigest(), r.GetCommit(), r.GetNode(), r.GetRunId(), strings.Join(r.GetApprovers(), " "), r.GetReason(), r.GetSummary(),
		r.GetVersion(), ArtifactsCell(wire.ReadArtifacts(r.GetRequest().GetArtifacts())), r.GetTrainId(),
	}
}
