version: "2"

run:
  build-tags: [system]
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
        only-store-holds-sql:
          files: ["!**/store/**", "!**/internal/db/**", "!**/internal/postgres/**", "!**/internal/testkit/**"]
          deny:
            - pkg: github.com/jackc/pgx
            - pkg: database/sql
        only-fleet-speaks-to-etcd:
          files: ["!**/fleet/**", "!**/e2e/etcd/**", "!**/e2e/chaos/**"]
          deny:
            - pkg: go.etcd.io
        only-cmd-joins-operator-and-reconcile:
          files: ["!**/cmd/deployd/**"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/operator
            - pkg: github.com/countersign-deploy/countersign/reconcile
        store-is-below-fleet:
          files: ["**/store/**"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/fleet
        clients-link-no-server-code:
          files: ["**/agent/**", "**/cmd/node-agent/**", "**/cmd/deployctl/**", "**/cmd/deploybot/**", "**/internal/bot/**", "**/internal/console/**", "**/internal/cli/**", "**/internal/wire/**"]
          deny:
            - pkg: github.com/countersign-deploy/countersign/fleet
            - pkg: github.com/countersign-deploy/countersign/store
            - pkg: github.com/countersign-deploy/countersign/internal/db
            - pkg: github.com/countersign-deploy/countersign/internal/source
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer '
      - linters: [gosec]
        path: (_test\.go|^e2e/|^bench/|^internal/(testkit|rig)/)

formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]
