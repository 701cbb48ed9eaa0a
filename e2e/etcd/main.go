// Command etcd is etcd's own server, at the version in go.mod, so that tests need no other copy.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"
)

func main() { etcdmain.Main(os.Args) }
