package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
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

func TestAPanicFailsOnlyTheItemThatCausedIt(t *testing.T) {
	testkit.DefaultLog(t)
	synctest.Test(t, func(t *testing.T) {
		const poison, count = 13, 100
		var committed []int
		var callers sync.WaitGroup
		gathered := make(chan struct{})
		q := New(15, func(_ context.Context, items []int) error {
			<-gathered
			if slices.Contains(items, poison) {
				panic("a bug")
			}
			committed = append(committed, items...)
			return nil
		})
		errs := make([]error, count)
		for i := range count {
			callers.Go(func() { errs[i] = q.Do(t.Context(), i, 0) })
			synctest.Wait()
		}
		close(gathered)
		callers.Wait()
		testkit.Equal(t, "its caller is told", errors.Is(errs[poison], panics.ErrCaught), true)
		testkit.Must(t, errors.Join(slices.Delete(errs, poison, poison+1)...))
		testkit.Equal(t, "items committed", len(committed), count-1)
		testkit.Equal(t, "in their order", slices.IsSorted(committed), true)
		testkit.Must(t, q.Do(t.Context(), count, 0))
	})
}

func TestACrowdSharesFewerCommitsThanThePaceAllows(t *testing.T) {
	const perSecond, seconds = 15, 10
	for arrivals, want := range map[int][2]int{
		10:   {10 * seconds, 10 * seconds},
		100:  {perSecond * seconds, perSecond * (seconds + 2)},
		1000: {seconds, perSecond * (seconds + 6) / maxTurns},
	} {
		synctest.Test(t, func(t *testing.T) {
			var commits int
			var callers sync.WaitGroup
			q := New(perSecond, func(context.Context, []int) error {
				commits++
				return nil
			})
			for i := range arrivals * seconds {
				callers.Go(func() { _ = q.Do(t.Context(), i, 0) })
				time.Sleep(time.Second / time.Duration(arrivals)) // on synctest's clock
			}
			callers.Wait()
			if commits < want[0] || commits > want[1] {
				t.Errorf("%d items a second took %d commits, want %d to %d", arrivals, commits, want[0], want[1])
			}
		})
	}
}
