package lanes

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestOneHostDelaysNoOther(t *testing.T) {
	healthy := Key{Host: "git.example.com"}
	for name, c := range map[string]struct {
		stuck       Key
		doneWithGit bool
		// wait is how long a poll of the healthy host is delayed, and atOnce how many of the others get under way.
		wait   time.Duration
		atOnce int32
	}{
		"a git host falls silent":         {stuck: Key{Host: "silent"}, atOnce: 40},
		"it stays silent":                 {stuck: Key{"silent", fault.GitUnreachable}, atOnce: maxPolls},
		"a registry is silent":            {stuck: healthy, doneWithGit: true, atOnce: 40},
		"a submodule's host falls silent": {stuck: healthy, wait: 40 / maxPolls * slowPoll, atOnce: 40},
		"that stays silent":               {stuck: Key{healthy.Host, fault.GitUnreachable}, atOnce: maxPolls},
	} {
		synctest.Test(t, func(t *testing.T) {
			turns, answer := Lanes{}, make(chan struct{})
			var polls sync.WaitGroup
			var underWay atomic.Int32
			defer polls.Wait()
			defer close(answer)
			for range 40 {
				polls.Go(func() {
					turns.Run(t.Context(), c.stuck, func(makeWay func()) {
						if underWay.Add(1); c.doneWithGit {
							makeWay()
						}
						<-answer
					})
				})
			}
			synctest.Wait()
			began := time.Now() // the clock is the bubble's own
			turns.Run(t.Context(), healthy, func(func()) {})
			testkit.Equal(t, name+": the wait", time.Since(began), c.wait)
			<-time.After(time.Minute)
			testkit.Equal(t, name+": under way", underWay.Load(), c.atOnce)
		})
	}
}
