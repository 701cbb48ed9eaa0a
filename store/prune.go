package store

import "context"

// PruneRows deletes what Prepare stored more than a day ago and no proposal names, and tokens that have been dead for
// 30 days. Each statement deletes a bounded number of rows, and checks a row again if Prepare has just stored it anew.
// Call it after Tx.Prune, since a release's listing goes only once its files have.
func (s *Store) PruneRows(ctx context.Context) error {
	q := s.Autocommit()
	for _, prune := range []func(context.Context) (int64, error){
		q.PruneRevisions, q.PruneUnproposedSnapshots, q.PruneListings, q.PruneReviewOverflows, q.PruneImportedFiles,
		q.PruneSignInCodes, q.PruneTokens, q.PrunePoolTokens,
	} {
		for {
			deleted, err := prune(ctx)
			if err != nil {
				return err
			}
			if deleted == 0 {
				break
			}
		}
	}
	return nil
}
