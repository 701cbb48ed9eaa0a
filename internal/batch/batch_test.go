package batch

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/countersign-deploy/countersign/internal/testkit"
)

func TestWhatArrivesDuringACommitSharesTheNextUpToItsLimits(t *testing.T) {
	for _, c := range []struct {
		items, bytes int
		want         string
	}{{maxBatch + 1, 0, "[1 1000 1]"}, {5, maxBatchBytes / 2, "[1 2 2 1]"}} {
		synctest.Test(t, func(t *testing.T) {
			var sizes []int
			var callers sync.WaitGroup
			committed := make(chan struct{})
			q := New(15, func(_ context.Context, items []int) error {
				sizes = append(sizes, len(items))
				<-committed
				return nil
			})
			for i := range 1 + c.items {
				callers.Go(func() { _ = q.Do(t.Context(), i, c.bytes) })
				synctest.Wait()
			}
			close(committed)
			callers.Wait()
			testkit.Equal(t, "batches", fmt.Sprint(sizes), c.want)
		})
	}
}
