//go:build js && wasm

// Command signer is the program of the static signing page. scripts/signer builds it.
package main

import (
	"context"
	"syscall/js"

	"github.com/countersign-deploy/countersign/internal/ui/signer"
)

func main() {
	signer.Run(context.Background(), newBrowser(), js.Global().Call("takeLink").String())
	// A fetch that is still under way would otherwise call a program that has ended.
	select {}
}
