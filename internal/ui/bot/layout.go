package bot

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	// maxMessage is for all of a message's blocks, in bytes of JSON. Slack's limit is near 13,000 characters,
	// and it documents neither that nor what it counts.
	maxMessage = 12_000
	// shortMessage is for one that Slack has refused all the same.
	shortMessage = 4000

	maxTitle = 120
	minItem  = 100
)

// layout is a message whose lists are shortened until it fits.
type layout struct {
	head  []slack.Block
	lists []list
	tail  []slack.Block
}

// list is a section with the first few items, each kept to one line so that none can pass for another.
type list struct {
	title string
	items []string
	// Up to most items are shown. A list with a least is shortened after all others, and keeps so many.
	most, least int
}

// under puts a line above the message, unless that is empty.
func (l layout) under(lead string) layout {
	if lead != "" {
		l.head = append([]slack.Block{section(lead)}, l.head...)
	}
	return l
}

// within returns the list's text, escaped, for so many characters of room.
func (l list) within(room int) string {
	shown := min(len(l.items), l.most, max(l.least, room/minItem))
	lines := []string{text.ForSlack(text.Line(l.title), maxTitle)}
	if shown == 0 {
		lines[0] += fmt.Sprintf(" (%d left out)", len(l.items))
	} else if shown < len(l.items) {
		lines[0] += fmt.Sprintf(" (the first %d of %d)", shown, len(l.items))
	}
	for _, item := range l.items[:shown] {
		lines = append(lines, "• "+text.ForSlack(text.Line(item), max(room/l.most-20, minItem)))
	}
	return strings.Join(lines, "\n")
}

// drawnList is a list as it is to be sent, and as it would be with all of a section's room.
type drawnList struct {
	list
	room         int
	words, whole string
	size         int
}

func (d *drawnList) draw(room int) {
	if room < minItem {
		room = 0
	}
	d.room, d.words = room, d.within(room)
	d.size = sizeOf(d.words)
}

// fit returns blocks of no more than the size, or else as little as the lists allow. They say which lists were shortened.
func (l layout) fit(size int) []slack.Block {
	var lists []*drawnList
	for _, each := range l.lists {
		if len(each.items) > 0 {
			d := &drawnList{list: each}
			d.draw(maxSection)
			d.whole = d.words
			lists = append(lists, d)
		}
	}
	for {
		blocks := slices.Concat(l.head, blocksOf(lists), l.tail)
		next := nextToShorten(lists)
		if next == nil || sizeOf(blocks) <= size {
			return blocks
		}
		next.draw(next.room * 3 / 4)
	}
}

func blocksOf(lists []*drawnList) (blocks []slack.Block) {
	var shortened []string
	for _, d := range lists {
		blocks = append(blocks, slack.NewSectionBlock(slack.NewTextBlockObject(slack.PlainTextType, d.words, false, false), nil, nil))
		if d.words != d.whole {
			name, _, _ := strings.Cut(d.title, ":")
			shortened = append(shortened, name)
		}
	}
	if len(shortened) > 0 {
		blocks = append(blocks, section("Too long for Slack, so text is left out of: "+strings.Join(shortened, ", ")+". The console has all of it."))
	}
	return blocks
}

// nextToShorten returns the longest list that has room to give, if there is one.
func nextToShorten(lists []*drawnList) (longest *drawnList) {
	for _, isVital := range []bool{false, true} {
		for _, d := range lists {
			if d.room > 0 && (d.least > 0) == isVital && (longest == nil || d.size > longest.size) {
				longest = d
			}
		}
		if longest != nil {
			break
		}
	}
	return longest
}

func sizeOf[T string | []slack.Block](value T) int {
	encoded, _ := json.Marshal(value) // neither type can fail
	return len(encoded)
}
