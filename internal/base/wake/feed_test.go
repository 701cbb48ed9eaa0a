package wake

import (
	"reflect"
	"testing"
)

func TestEachFollowerTakesEachPostOnce(t *testing.T) {
	var feed Feed[int]
	takes := func(f *Follower[int], want News[int]) {
		t.Helper()
		if got := f.Take(); !reflect.DeepEqual(got, want) {
			t.Errorf("it took %v, want %v", got, want)
		}
	}
	feed.Post(News[int]{Names: []int{9}})
	quick, slow := feed.Follow(), feed.Follow()
	woken := quick.Next()
	feed.Post(News[int]{Names: []int{1, 2}})
	<-woken
	takes(quick, News[int]{Names: []int{1, 2}})
	feed.Post(News[int]{Names: []int{2, 3}})
	takes(quick, News[int]{Names: []int{2, 3}})
	takes(quick, News[int]{})
	takes(slow, News[int]{Names: []int{1, 2, 3}})

	feed.Post(News[int]{All: true})
	feed.Post(News[int]{Names: []int{4}})
	takes(quick, News[int]{All: true})
	for name := range 1000 {
		feed.Post(News[int]{Names: []int{name}})
	}
	takes(quick, News[int]{All: true})
}
