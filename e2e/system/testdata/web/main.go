// Command web is an app behind HAProxy, and the tool that takes it out of service.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

func main() {
	switch os.Args[1] {
	case "serve": // ADDRESS VERSION
		log.Fatal(http.ListenAndServe(os.Args[2], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(20 * time.Millisecond) // so that there is always a request in flight
			if strings.HasPrefix(os.Args[3], "bad") {
				w.WriteHeader(http.StatusInternalServerError)
			}
			fmt.Fprint(w, os.Args[3])
		})))
	case "in": // HAPROXY NODE
		tell("set server web/" + os.Args[3] + " state ready")
	case "out":
		tell("set server web/" + os.Args[3] + " state maint")
		// The line starts with the server's queued and current sessions.
		for !strings.Contains(tell("show stat"), "\nweb,"+os.Args[3]+",0,0,0,") {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func tell(command string) string {
	conn, err := net.Dial("tcp", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, command)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}
