package main

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
)

const releaseInterval = 30 * time.Second

// keepReleasingMemory gives the host back what runs have used. Go would keep as much again as is in use, for a
// program that is about to need it, and an agent mostly waits.
func keepReleasingMemory(ctx context.Context) {
	for wake.Wait(ctx, nil, releaseInterval) {
		debug.FreeOSMemory()
	}
}
