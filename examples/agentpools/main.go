// Command agentpools makes a pool and a token for it with HashiCorp's own client, and prints the token.
//
//	TFE_ADDRESS=https://deploy.example.com TFE_TOKEN=... go run ./examples/agentpools edge
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hashicorp/go-tfe"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("name the pool")
	}
	ctx := context.Background()
	client, err := tfe.NewClient(tfe.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	pool, err := client.AgentPools.Create(ctx, "default", tfe.AgentPoolCreateOptions{Name: &os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	token, err := client.AgentTokens.Create(ctx, pool.ID, tfe.AgentTokenCreateOptions{Description: new("for " + pool.Name)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(token.Token)
}
