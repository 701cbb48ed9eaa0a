version: "2"

run:
  build-tags: [system, manpages]
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forcetypeassert
    - gocritic
    - gosec
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      # Closing what was only read, and printing to the terminal.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      ignore-rules: [deployd]
    gosec:
      excludes:
        - G101 # takes any name with "token" in it for a credential
        - G115 # counts and sizes are bounded where they enter
        - G204 # running the user's programs is the product
        - G301 # apps must be able to read their own folders and files
        - G306
        - G304 # so is reading the files that the user names
        - G703
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # A group under internal/ imports only the groups before it: base, model, host, app, api, ui, backend, server, dev. Tests may use any.
        base-imports-no-later-group:
          files: ["**/internal/base/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/model
            - pkg: github.com/countersign-deploy/countersign/internal/host
            - pkg: github.com/countersign-deploy/countersign/internal/app
            - pkg: github.com/countersign-deploy/countersign/internal/api
            - pkg: github.com/countersign-deploy/countersign/internal/ui
            - pkg: github.com/countersign-deploy/countersign/internal/backend
            - pkg: github.com/countersign-deploy/countersign/internal/server
            - pkg: github.com/countersign-deploy/countersign/internal/dev
            - pkg: github.com/countersign-deploy/countersign/agent
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
        model-imports-no-later-group:
          files: ["**/internal/model/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/host
            - pkg: github.com/countersign-deploy/countersign/internal/app
            - pkg: github.com/countersign-deploy/countersign/internal/api
            - pkg: github.com/countersign-deploy/countersign/internal/ui
            - pkg: github.com/countersign-deploy/countersign/internal/backend
            - pkg: github.com/countersign-deploy/countersign/internal/server
            - pkg: github.com/countersign-deploy/countersign/internal/dev
            - pkg: github.com/countersign-deploy/countersign/agent
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
        host-imports-no-later-group:
          files: ["**/internal/host/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/app
            - pkg: github.com/countersign-deploy/countersign/internal/api
            - pkg: github.com/countersign-deploy/countersign/internal/ui
            - pkg: github.com/countersign-deploy/countersign/internal/backend
            - pkg: github.com/countersign-deploy/countersign/internal/server
            - pkg: github.com/countersign-deploy/countersign/internal/dev
            - pkg: github.com/countersign-deploy/countersign/agent
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
        app-imports-no-later-group:
          files: ["**/internal/app/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/api
            - pkg: github.com/countersign-deploy/countersign/internal/ui
            - pkg: github.com/countersign-deploy/countersign/internal/backend
            - pkg: github.com/countersign-deploy/countersign/internal/server
            - pkg: github.com/countersign-deploy/countersign/internal/dev
            - pkg: github.com/countersign-deploy/countersign/agent
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
        api-imports-no-later-group:
          files: ["**/internal/api/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/ui
            - pkg: github.com/countersign-deploy/countersign/internal/backend
            - pkg: github.com/countersign-deploy/countersign/internal/server
            - pkg: github.com/countersign-deploy/countersign/internal/dev
            - pkg: github.com/countersign-deploy/countersign/agent
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
        ui-imports-no-later-group:
          files: ["**/internal/ui/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/backend
            - pkg: github.com/countersign-deploy/countersign/internal/server
            - pkg: github.com/countersign-deploy/countersign/internal/dev
            - pkg: github.com/countersign-deploy/countersign/agent
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
        backend-imports-no-later-group:
          files: ["**/internal/backend/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/server
            - pkg: github.com/countersign-deploy/countersign/internal/dev
            - pkg: github.com/countersign-deploy/countersign/agent
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
        server-imports-no-later-group:
          files: ["**/internal/server/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/internal/dev
        model-is-pure:
          files: ["**/internal/model/**", "!$test"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/proto
            - pkg: connectrpc.com
            - pkg: google.golang.org/grpc
            - pkg: google.golang.org/protobuf
            - pkg: net$
            - pkg: net/http
        only-store-has-sql:
          files: ["!**/store/**", "!**/internal/backend/db/**", "!**/internal/dev/postgres/**", "!**/internal/dev/testkit/**"]
          deny:
            - pkg: github.com/jackc/pgx
            - pkg: database/sql
        only-fleet-speaks-to-etcd:
          files: ["!**/fleet/**", "!**/e2e/etcd/**", "!**/e2e/chaos/**", "!**/cmd/deployd/main_test.go"]
          deny:
            - pkg: go.etcd.io
        only-forge-has-the-forges-clients:
          files: ["!**/internal/backend/forge/**"]
          deny:
            - pkg: code.gitea.io
            - pkg: github.com/google/go-github
            - pkg: gitlab.com/gitlab-org
        only-cmd-joins-operator-and-reconcile:
          files: ["!**/cmd/deployd/**"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/operator$
            - pkg: github.com/countersign-deploy/countersign/reconcile
        store-is-below-fleet:
          files: ["**/store/**"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/fleet
        clients-link-no-server-code:
          files: ["**/agent/**", "**/cmd/node-agent/**", "**/cmd/deployctl/**", "**/cmd/deploybot/**", "**/internal/ui/bot/**", "**/internal/ui/console/**", "**/internal/ui/cli/**", "**/internal/api/wire/**"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
            - pkg: github.com/countersign-deploy/countersign/internal/backend/db
            - pkg: github.com/countersign-deploy/countersign/internal/backend/forge
            - pkg: github.com/countersign-deploy/countersign/internal/app/source
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer '
      - linters: [gosec]
        path: (_test\.go|^e2e/|^bench/|^internal/dev/(testkit|rig|mock|scenario)/)

formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]
