package console

import (
	"slices"
	"strconv"
	"strings"
)

// pager is where one page stands in a list that the console has whole. The template "pager" shows it.
type pager struct {
	// First and Last are counted from 1.
	First, Last, Total int
	// Each link is empty if there is no such page.
	Previous, Next string
}

// cutPage returns the page that a parameter numbers. One past the end is the last, as a live list may shrink.
func cutPage[T any](v *visit, param string, all []T, size int) ([]T, pager) {
	asked, _ := strconv.Atoi(v.Param(param))
	last := max(1, (len(all)+size-1)/size)
	number := min(max(asked, 1), last)
	p := pager{First: (number-1)*size + 1, Last: min(number*size, len(all)), Total: len(all)}
	if number > 1 {
		p.Previous = v.With("", param, strconv.Itoa(number-1))
	}
	if number < last {
		p.Next = v.With("", param, strconv.Itoa(number+1))
	}
	return all[p.First-1 : p.Last], p
}

// hasWords reports whether each word that someone typed is somewhere in the texts, in any case.
func hasWords(typed string, texts ...string) bool {
	about := strings.ToLower(strings.Join(texts, " "))
	isMissing := func(word string) bool { return !strings.Contains(about, word) }
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(typed)), isMissing)
}
