package store

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/memo"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

const trustFilesKept = 2048

// trustFiles are by digest. The server computes that, so no node can speak for another's file.
var trustFiles = memo.New[string, *trust.File](trustFilesKept)

// LoadTrustFile returns a file that nodes have reported. It returns nil for one that no node has any more, and for
// one that only a later release can read.
func LoadTrustFile(ctx context.Context, q db.Reader, digest string) (*trust.File, error) {
	if digest == "" {
		return nil, nil
	}
	file, err := trustFiles.GetWithoutWaiting(digest, func() (*trust.File, error) {
		content, err := q.GetTrustFile(ctx, digest)
		if err != nil {
			return nil, err
		}
		file, _ := trust.Parse(trust.FileName, content)
		return file, nil
	})
	if IsMissing(err) {
		return nil, nil
	}
	return file, err
}

// LoadTargetTrust returns what the named nodes have reported of their trust files.
func LoadTargetTrust(ctx context.Context, q db.Reader, org string, nodes []string) (trust.Targets, error) {
	targets := trust.Targets{Count: len(nodes)}
	rows, err := q.ListTrustReports(ctx, org, nodes)
	if err != nil {
		return targets, err
	}
	for _, row := range rows {
		file, err := LoadTrustFile(ctx, q, row.Digest)
		if err != nil {
			return targets, err
		}
		targets.Reports = append(targets.Reports, trust.Report{
			Nodes: row.Nodes, Offline: row.Offline, File: file, Damage: row.Damage, Keys: row.Keys,
		})
	}
	return targets, nil
}
