package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestWebhooksPostOnlyWhereAnAdminAllows(t *testing.T) {
	r, inside := shop(t, rig.Options{Nodes: 1}), scenario.NewReceiver(t)
	scenario.CreateWebhook(t, r, inside.URL, "hook").Exits(3, "[address_not_allowed]", "webhook allow 127.0.0.1")
	r.Ctl("reviewer", "webhook", "allow", "127.0.0.1").Exits(4)
	r.Ctl("reviewer", "webhook", "list").Exits(4)
	r.Ctl("admin", "webhook", "allow", "https://hooks.example.com").Exits(2, "no scheme")

	// An allowed name does not open the network that it leads into.
	r.Ctl("admin", "webhook", "allow", "localhost").OK()
	scenario.CreateWebhook(t, r, strings.Replace(inside.URL, "127.0.0.1", "localhost", 1), "hook", "--kind", "proposal").OK()
	first := r.Prepare("shop")
	scenario.AwaitWebhook(r, "is not a public address")
	r.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	inside.Await(t, first.ID)

	r.Ctl("admin", "webhook", "allow", "--remove", "localhost").OK()
	r.Prepare("shop")
	scenario.AwaitWebhook(r, "may not post to localhost")
	bodies, _ := inside.Await(t, first.ID)
	testkit.Equal(t, "posts", len(bodies), 1)
	r.Ctl("admin", "webhook", "delete", "hook").OK()
	r.Ctl("admin", "audit", "list", "--kind", "webhook.changed").OK("localhost")
}

func TestChatWebhooksKeepTextAsText(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	chats := map[string]*scenario.Receiver{"teams": scenario.NewReceiver(t), "mattermost": scenario.NewReceiver(t), "discord": scenario.NewReceiver(t), "slack": scenario.NewReceiver(t)}
	for format, in := range chats {
		scenario.CreateWebhook(t, r, in.URL, format, "--format", format).OK()
	}
	p := r.Prepare("shop", "--version", "1.4.2", "-m", "```\n@everyone <!channel> [here](https://evil.example) "+strings.Repeat("x", 3000))
	post := func(format string) (body struct {
		Content, Text string
		Mentions      json.RawMessage `json:"allowed_mentions"`
		Attachments   json.RawMessage
	}) {
		bodies, _ := chats[format].Await(t, r.Server.URL+"/proposals/"+p.ID)
		testkit.Must(t, json.Unmarshal([]byte(bodies[0]), &body))
		return body
	}
	discord, teams := post("discord"), string(post("teams").Attachments)
	for _, text := range []string{discord.Content, post("mattermost").Text} {
		fenced := strings.Split(text, "```")
		testkit.Equal(t, "parts around fences", len(fenced), 3)
		testkit.Contains(t, fenced[1], "@everyone", "evil.example")
	}
	testkit.Equal(t, "Discord's mentions and size", fmt.Sprint(string(discord.Mentions), len(discord.Content) <= 2000), `{"parse":[]}true`)
	testkit.Contains(t, teams, "AdaptiveCard", "TextRun", "@everyone")
	testkit.Equal(t, "Teams has a block that reads Markdown", strings.Contains(teams, `"TextBlock"`), false)

	r.Approve("reviewer", p, "--wait").OK()
	posts, _ := chats["slack"].Await(t, "rollout.succeeded")
	testkit.Contains(t, mock.ReadIncoming(t, posts[0]).Text, "@everyone <!channel>")
	ended := mock.ReadIncoming(t, posts[1])
	testkit.Contains(t, ended.Text, "shop 1.4.2 (", "Requested by author", "Approved by reviewer")
	testkit.Equal(t, "Slack's link", ended.Links[0], r.Server.URL+"/proposals/"+p.ID)
}
