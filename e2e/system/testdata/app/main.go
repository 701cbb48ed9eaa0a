// Command app is the only program in the tests' container images.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	switch os.Args[1] {
	case "exit":
		code, _ := strconv.Atoi(os.Args[2])
		if len(os.Args) > 3 {
			work, _ := time.ParseDuration(os.Args[3])
			time.Sleep(work)
		}
		fmt.Println("exiting with", code)
		os.Exit(code)
	case "serve":
		serve()
	case "work":
		work()
	case "ready":
		if res, err := http.Post("http://127.0.0.1:8080/", "", nil); err != nil || res.StatusCode != http.StatusOK {
			os.Exit(1)
		}
	case "load":
		load(os.Args[2])
	case "lookup":
		addresses, _ := net.LookupHost(os.Args[2])
		fmt.Println(strings.Join(addresses, " "))
	case "append":
		appendTo(os.Args[2], strings.Join(os.Args[3:], " ")+os.Getenv("SUFFIX"))
	case "read":
		content, err := os.ReadFile(os.Args[2])
		if err != nil {
			os.Exit(1)
		}
		os.Stdout.Write(content)
	case "exit-on":
		// Works until a file is there, and then for a time if one is given.
		for _, err := os.Stat(os.Args[2]); err != nil; _, err = os.Stat(os.Args[2]) {
			time.Sleep(100 * time.Millisecond)
		}
		if len(os.Args) > 4 {
			work, _ := time.ParseDuration(os.Args[4])
			time.Sleep(work)
		}
		code, _ := strconv.Atoi(os.Args[3])
		os.Exit(code)
	case "relay":
		// Prints a file as it grows.
		fmt.Fprintln(os.Stderr, "relaying", os.Getenv("SAY"))
		for f, _ := os.Open(os.Args[2]); ; time.Sleep(50 * time.Millisecond) {
			io.Copy(os.Stdout, f)
		}
	case "lacks":
		if _, err := os.Stat(os.Args[2]); err == nil {
			os.Exit(1)
		}
	case "linger":
		// Notes the signal that is to stop it, and waits to be killed.
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1)
		for got := range signals {
			appendTo(os.Args[2], got.String())
		}
	}
}

func appendTo(path, line string) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err == nil {
		_, err = fmt.Fprintln(f, line)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve() {
	fmt.Println("serving", os.Getenv("SAY"))
	// Read once, as most servers read their configuration.
	atStart, _ := os.ReadFile(os.Getenv("CONFIG"))
	http.HandleFunc("GET /config", func(w http.ResponseWriter, _ *http.Request) { w.Write(atStart) })
	http.HandleFunc("GET /env/{name}", func(w http.ResponseWriter, r *http.Request) { io.WriteString(w, os.Getenv(r.PathValue("name"))) })
	http.HandleFunc("POST /crash", func(_ http.ResponseWriter, r *http.Request) {
		cause, _ := io.ReadAll(r.Body)
		fmt.Fprintln(os.Stderr, "fatal:", string(cause))
		os.Exit(1)
	})
	http.HandleFunc("/file/", func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(r.URL.Path, "/file")
		var content []byte
		var err error
		if r.Method == http.MethodPost {
			content, _ = io.ReadAll(r.Body)
			err = os.WriteFile(path, content, 0o644)
		} else {
			content, err = os.ReadFile(path)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		w.Write(content)
	})
	fmt.Println(http.ListenAndServe(":8080", nil))
	os.Exit(1)
}
