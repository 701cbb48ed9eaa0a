package mock

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

// Content is a message or a form, as a person sees it.
type Content struct {
	Text string
	// Buttons are by label.
	Buttons map[string]Button
	// Links are the URLs in its rich text.
	Links []string
}

// Button is one in a message.
type Button struct{ Action, Value, URL string }

// element is any part of Block Kit. Its text is a string in a text object, and a text object elsewhere.
type element struct {
	Type, Value, URL string
	ActionID         string `json:"action_id"`
	BlockID          string `json:"block_id"`
	Text             json.RawMessage
	Fields, Elements []element
	Label, Confirm   *element
}

var (
	unescaped = regexp.MustCompile(`[<>&]`)
	entity    = regexp.MustCompile(`&(amp|lt|gt);`)
	decode    = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	// markup is what Slack would make a mention or a link of, in a message's own text.
	markup = regexp.MustCompile(`[<@#]|://|www\.`)
)

// readBlocks fails the test on whatever Slack would refuse, and on any text in which it would read markup.
func readBlocks(t testing.TB, fallback string, raw []byte, maxBlocks int) Content {
	c := Content{Buttons: map[string]Button{}}
	within := func(what string, size, least, most int) {
		if size < least || size > most {
			t.Errorf("Slack takes %d to %d for %s, and was sent %d", least, most, what, size)
		}
	}
	var blocks []element
	if err := json.Unmarshal(raw, &blocks); err != nil || markup.MatchString(fallback) {
		t.Errorf("a bad message, with the text %q: %v", fallback, err)
	}
	words := func(what string, object element, most int) string {
		var s string
		_ = json.Unmarshal(object.Text, &s)
		if object.Type != "plain_text" || unescaped.MatchString(entity.ReplaceAllString(s, "")) {
			t.Errorf("%s is %s, or is not escaped: %s", what, object.Type, s)
		}
		within(what, len(utf16.Encode([]rune(s))), 1, most)
		return decode.Replace(s)
	}
	textOf := func(e element, most int) string {
		var object element
		_ = json.Unmarshal(e.Text, &object)
		return words("the text of a "+e.Type, object, most)
	}
	within("blocks", len(blocks), 1, maxBlocks)
	for _, block := range blocks {
		within("a block's id", len(block.BlockID), 0, 255)
		switch block.Type {
		case "header":
			c.Text += textOf(block, 150) + "\n"
		case "section":
			c.Text += textOf(block, 3000) + "\n"
			within("fields", len(block.Fields), 0, 10)
			for _, field := range block.Fields {
				c.Text += words("a field", field, 2000) + "\n"
			}
		case "context":
			within("context items", len(block.Elements), 1, 10)
			for _, item := range block.Elements {
				c.Text += words("a context item", item, 3000) + "\n"
			}
		case "rich_text":
			for _, part := range block.Elements {
				for _, item := range part.Elements {
					if part.Type != "rich_text_section" || item.Type != "link" || item.URL == "" {
						t.Errorf("rich text has a %s in a %s, where only a link is expected", item.Type, part.Type)
					}
					c.Links = append(c.Links, item.URL)
				}
			}
		case "input":
			c.Text += words("a label", *block.Label, 2000) + "\n"
		case "actions":
			within("buttons", len(block.Elements), 1, 25)
			for _, b := range block.Elements {
				within("a button's value", len(b.Value), 0, 2000)
				within("an action's id", len(b.ActionID), 1, 255)
				if c.Buttons[textOf(b, 75)] = (Button{b.ActionID, b.Value, b.URL}); b.Confirm != nil {
					textOf(*b.Confirm, 300)
				}
			}
		default:
			t.Errorf("a block of the unknown type %q", block.Type)
		}
	}
	return c
}
