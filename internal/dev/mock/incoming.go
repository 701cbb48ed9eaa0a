package mock

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// ReadIncoming reads a post to one of Slack's incoming webhooks. It fails the test on whatever Slack would refuse,
// and on a button, whose click no app is there to answer.
func ReadIncoming(t testing.TB, body string) Content {
	var m struct {
		Text   string
		Blocks json.RawMessage
	}
	if err := json.Unmarshal([]byte(body), &m); err != nil || m.Text == "" || utf8.RuneCount(m.Blocks) > maxBlocksSize {
		t.Errorf("a post has no text, or too much: %v: %s", err, body)
	}
	content := readBlocks(t, m.Text, m.Blocks, 50)
	if len(content.Buttons) > 0 {
		t.Errorf("a post has buttons: %v", content.Buttons)
	}
	return content
}
