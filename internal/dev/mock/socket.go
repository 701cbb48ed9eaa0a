package mock

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

const (
	team       = "T01"
	maxSockets = 10
	ackTime    = 3 * time.Second
	maxAck     = 20 << 10
)

type socket struct {
	conn *websocket.Conn
	// acks has a channel for each envelope that waits for its acknowledgement.
	acks map[string]chan struct{}
}

type view struct {
	CallbackID      string `json:"callback_id"`
	PrivateMetadata string `json:"private_metadata"`
	Title           struct{ Text string }
	Blocks          json.RawMessage
}

// Exchange is a click or a command, and what the app made of it.
type Exchange struct {
	slack      *Slack
	user, kind string
	payload    Claims
	answers    []Content
	read       int
	form       *view
}

func (s *Slack) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	if !s.tickets[r.FormValue("ticket")] || len(s.sockets) == maxSockets {
		s.mu.Unlock()
		s.t.Errorf("a connection with a used URL, or one too many")
		return
	}
	delete(s.tickets, r.FormValue("ticket"))
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(w, r, nil)
	if err != nil {
		s.mu.Unlock()
		return
	}
	defer conn.Close()
	own := &socket{conn, map[string]chan struct{}{}}
	s.sockets = append(s.sockets, own)
	_ = conn.WriteJSON(Claims{"type": "hello", "num_connections": len(s.sockets)})
	s.mu.Unlock()

	go func() {
		for conn.WriteControl(websocket.PingMessage, nil, time.Time{}) == nil {
			time.Sleep(5 * time.Second)
		}
	}()
	for err == nil {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		var frame []byte
		_, frame, err = conn.ReadMessage()
		s.mu.Lock()
		if err != nil {
			s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == own })
		} else if json.Unmarshal(frame, &ack) == nil && len(frame) < maxAck && own.acks[ack.ID] != nil {
			close(own.acks[ack.ID])
			delete(own.acks, ack.ID)
		}
		s.mu.Unlock()
	}
}

// AwaitSockets waits until the app has so many connections.
func (s *Slack) AwaitSockets(n int) {
	s.t.Helper()
	s.await("the app's connections", func() bool { return len(s.sockets) == n })
}

// Refresh asks the app to replace its oldest connection.
func (s *Slack) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.sockets[0].conn.WriteJSON(Claims{"type": "disconnect", "reason": "refresh_requested"})
	s.sockets = s.sockets[1:]
}

func (s *Slack) begin(user, kind string, payload Claims) *Exchange {
	s.t.Helper()
	e, trigger := &Exchange{slack: s, user: user, kind: kind, payload: payload}, rand.Text()
	if payload["trigger_id"] = trigger; payload["type"] != "view_submission" {
		payload["response_url"] = s.URL + "/respond/" + trigger
	}
	if kind == "interactive" {
		payload["team"], payload["user"] = Claims{"id": team}, Claims{"id": user}
	}
	s.mu.Lock()
	s.exchanges[trigger] = e
	s.mu.Unlock()
	return e.Deliver()
}

// Deliver sends it, or sends it again, on each connection in turn. It returns once that is acknowledged.
func (e *Exchange) Deliver() *Exchange {
	s, envelope, acked := e.slack, rand.Text(), make(chan struct{})
	s.t.Helper()
	s.await("the app is connected", func() bool {
		if len(s.sockets) == 0 {
			return false
		}
		to := s.sockets[len(s.exchanges)%len(s.sockets)]
		to.acks[envelope] = acked
		return to.conn.WriteJSON(Claims{"type": e.kind, "envelope_id": envelope, "payload": e.payload}) == nil
	})
	select {
	case <-acked:
	case <-time.After(ackTime):
		s.t.Fatalf("the app did not acknowledge within %s", ackTime)
	}
	return e
}

// Command types /deploy and the text, as a user.
func (s *Slack) Command(user, text string) *Exchange {
	s.t.Helper()
	return s.begin(user, "slash_commands",
		Claims{"command": "/deploy", "text": text, "team_id": team, "user_id": user, "is_enterprise_install": "false"})
}

// Click presses a button as a user.
func (s *Slack) Click(user string, b Button) *Exchange {
	s.t.Helper()
	if b.Action == "" {
		s.t.Fatal("there is no such button")
	}
	return s.begin(user, "interactive", Claims{"type": "block_actions",
		"actions": []Claims{{"type": "button", "block_id": "b", "action_id": b.Action, "value": b.Value}}})
}

// Submit waits for the form that a click opens, and sends it with the text in its one field.
func (e *Exchange) Submit(text string) *Exchange {
	e.slack.t.Helper()
	e.slack.await("a form opens", func() bool { return e.form != nil })
	var inputs []struct {
		BlockID string `json:"block_id"`
		Element element
	}
	_ = json.Unmarshal(e.form.Blocks, &inputs)
	values := Claims{inputs[0].BlockID: Claims{inputs[0].Element.ActionID: Claims{"type": "plain_text_input",
		"value": text}}}
	e.slack.begin(e.user, "interactive", Claims{
		"type": "view_submission", "view": Claims{"callback_id": e.form.CallbackID,
			"private_metadata": e.form.PrivateMetadata, "state": Claims{"values": values}},
	})
	return e
}

// Answer waits for the next thing that the app says to the user.
func (e *Exchange) Answer() (text string) {
	e.slack.t.Helper()
	e.slack.await("the app answers", func() bool {
		if len(e.answers) > e.read {
			text, e.read = e.answers[e.read].Text, e.read+1
		}
		return text != ""
	})
	return text
}

// LastAnswer returns the answer that Answer last read, with its buttons.
func (e *Exchange) LastAnswer() Content {
	e.slack.mu.Lock()
	defer e.slack.mu.Unlock()
	return e.answers[e.read-1]
}
