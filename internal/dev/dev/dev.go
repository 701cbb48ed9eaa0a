// Package dev runs a whole installation on one machine.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/postgres"
	"github.com/countersign-deploy/countersign/internal/server"
	"github.com/countersign-deploy/countersign/store"
)

// Config describes the installation.
type Config struct {
	Dir    string
	Nodes  int
	Listen string
	// SignerDir has the built signing page. If it is empty, the page is looked for beside the program.
	SignerDir string
	// Serve runs the server, exactly as deployd serve does.
	Serve func(context.Context, server.Config) error
}

// Run starts everything, and stops it all when ctx ends.
func Run(ctx context.Context, cfg Config) (err error) {
	if cfg.Nodes < 0 || cfg.Nodes > 1000 {
		return fault.New(fault.InvalidArgument, "--nodes must be from 0 to 1000")
	}
	if cfg.Dir, err = filepath.Abs(cfg.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(cfg.Dir, 0o755); err != nil {
		return err
	}
	unlock, err := disk.Lock(cfg.Dir, "deployd dev")
	if err != nil {
		return err
	}
	defer unlock()
	// Scripts wait for this file, so it exists only while what it describes is up.
	envFile := filepath.Join(cfg.Dir, "env")
	if err := os.Remove(envFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer os.Remove(envFile)

	if err = cfg.run(ctx, envFile); ctx.Err() != nil {
		return nil
	}
	return err
}

func (cfg Config) run(ctx context.Context, envFile string) (err error) {
	stateDir := filepath.Join(cfg.Dir, "server")
	srv := server.Config{
		StateDir: stateDir, Fleet: fleet.Config{Name: "dev", OwnNode: nodeName(1)}, AllowLocalRepositories: true,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	if srv.API, srv.Nodes, err = server.Listen(ctx, cfg.Listen, "127.0.0.1:0", false); err != nil {
		return err
	}
	srv.NodeAddress = srv.Nodes.Addr().String()
	srv.URL = "http://" + srv.API.Addr().String()
	page, err := cfg.serveSigningPage(ctx, srv.URL)
	if err != nil {
		return err
	}
	defer page.stop()
	srv.SigningOrigin = page.origin

	database, err := postgres.Start(ctx, filepath.Join(cfg.Dir, "postgres"))
	if err != nil {
		return err
	}
	defer database.Stop()
	storeConfig := store.Config{DatabaseURL: database.URL("postgres"), MasterKeyFile: filepath.Join(stateDir, "master.key"), Logger: srv.Logger}
	_, err = store.Init(ctx, storeConfig, admin)
	if err != nil && !fault.Is(err, fault.AlreadyExists) {
		return err
	}
	if srv.Store, err = store.Open(ctx, storeConfig); err != nil {
		return err
	}
	defer srv.Store.Close()
	config, err := cfg.signIn(ctx, srv.Store, srv.URL)
	if err != nil {
		return err
	}

	// The server outlives ctx until the agents have stopped, so that they can report.
	serving, stopServer := context.WithCancel(context.WithoutCancel(ctx))
	ctx, fail := context.WithCancelCause(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		fail(cfg.Serve(serving, srv))
	}()
	defer func() {
		stopServer()
		<-stopped
	}()

	api, err := client.New(config.Contexts[admin], "")
	if err != nil {
		return err
	}
	agents := agents{dir: cfg.Dir, server: srv.NodeAddress, api: api}
	defer agents.stop()
	if err := agents.start(ctx, cfg.Nodes); err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	links, err := signInLinks(ctx, srv.Store, config)
	if err != nil {
		return err
	}
	if err := cfg.announce(envFile, config, storeConfig.DatabaseURL, links+"\n"+page.steps(cfg)); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-database.Exited():
		return database.Err()
	}
}

func (cfg Config) announce(envFile string, config client.ContextFile, databaseURL, links string) error {
	url := config.Contexts[admin].Server
	env := fmt.Sprintf("export DEPLOY_CONFIG=%s\nexport DEPLOY_SERVER=%s\nexport DEPLOY_DATABASE_URL=%s\n", quote(cfg.configFile()), quote(url), quote(databaseURL))
	if err := disk.WriteFile(envFile, []byte(env), 0o600); err != nil {
		return err
	}
	fmt.Printf(`Countersign is running at %s with %s. Ctrl-C stops it.

In another terminal:
  . %s
  deployctl nodes

deployctl acts as admin. With --context it acts as author, reviewer or reviewer2.

Each of these signs in to the console once, within a day. For another, run: deployctl console
%s`, url, text.Count(cfg.Nodes, "node"), quote(envFile), links)
	return nil
}

// quote makes one word for a shell.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
