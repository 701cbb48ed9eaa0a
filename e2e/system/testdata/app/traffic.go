package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// work is as hard to update as a server can be: it listens before it is ready, and dies at once on a signal.
// It is not ready while the file $UNTIL is missing, or once the file $UNLESS is there, or if another has made $CLAIM.
func work() {
	exists := func(name string) bool { _, err := os.Stat(os.Getenv(name)); return err == nil }
	started, isSecond := time.Now(), exists("CLAIM")
	os.WriteFile(os.Getenv("CLAIM"), nil, 0o666)
	fmt.Println("working as", os.Getenv("VERSION"))
	http.ListenAndServe(":8080", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		time.Sleep(40 * time.Millisecond)
		if time.Since(started) < 300*time.Millisecond || isSecond || exists("UNLESS") || (os.Getenv("UNTIL") != "" && !exists("UNTIL")) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		io.WriteString(w, os.Getenv("VERSION"))
	}))
}

// load posts on several kept-alive connections until a signal comes, and then counts the answers.
func load(url string) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var mu sync.Mutex
	var clients sync.WaitGroup
	answers := map[string]int{}
	for range 4 {
		clients.Go(func() {
			client := http.Client{Transport: new(http.Transport)}
			for ctx.Err() == nil {
				// Not a GET, which the client would repeat by itself.
				res, err := client.Post(url, "text/plain", strings.NewReader("order"))
				answer := fmt.Sprint(err)
				if err == nil {
					body, _ := io.ReadAll(res.Body)
					res.Body.Close()
					answer = fmt.Sprint(res.StatusCode, " ", strings.Join(strings.Fields(string(body)), " "))
				}
				mu.Lock()
				if answers[answer]++; answers[answer] == 1 {
					fmt.Println(time.Now().Format(time.StampMilli), "first:", answer)
				}
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	fmt.Println(answers)
	fmt.Printf("answers: %s.\n", strings.Join(slices.Sorted(maps.Keys(answers)), ", "))
}
