package wake

import (
	"slices"
	"sync"
)

// Feed is a Signal that also tells each follower what it is about. The zero value is ready to use.
type Feed[Name comparable] struct {
	signal Signal
	mu     sync.Mutex
	// last is the end of a list, of which only the followers keep the earlier part.
	last *post[Name]
}

type post[Name comparable] struct {
	News[Name]
	next *post[Name]
}

// News names what has changed, unless anything may have.
type News[Name comparable] struct {
	Names []Name
	All   bool
}

// IsEmpty reports whether nothing is known to have changed.
func (n News[Name]) IsEmpty() bool { return !n.All && len(n.Names) == 0 }

// Add names one more.
func (n *News[Name]) Add(name Name) {
	// So many are quicker to look at all together, and would not fit in a notification.
	const maxNames = 100
	switch {
	case n.All || slices.Contains(n.Names, name):
	case len(n.Names) == maxNames:
		*n = News[Name]{All: true}
	default:
		n.Names = append(n.Names, name)
	}
}

// Post wakes the followers, unless the news is empty.
func (f *Feed[Name]) Post(news News[Name]) {
	if news.IsEmpty() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last != nil {
		f.last.next = &post[Name]{News: news}
		f.last = f.last.next
	}
	f.signal.Raise()
}

// Follow returns a follower of what is posted from now on.
func (f *Feed[Name]) Follow() *Follower[Name] {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last == nil {
		f.last = new(post[Name])
	}
	return &Follower[Name]{feed: f, taken: f.last}
}

// Follower is one loop's place in a Feed.
type Follower[Name comparable] struct {
	feed  *Feed[Name]
	taken *post[Name]
}

// Next returns a channel that closes at the next post. Call it before Take, or a post in between is missed.
func (f *Follower[Name]) Next() <-chan struct{} { return f.feed.signal.Next() }

// Take returns all that has been posted since it was last called.
func (f *Follower[Name]) Take() (news News[Name]) {
	f.feed.mu.Lock()
	defer f.feed.mu.Unlock()
	for f.taken.next != nil {
		if f.taken = f.taken.next; f.taken.All {
			news = News[Name]{All: true}
		}
		for _, name := range f.taken.Names {
			news.Add(name)
		}
	}
	return news
}
