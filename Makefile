TOOLS   ?= $(or $(COUNTERSIGN_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/countersign-tools)
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
STAMP   := -X github.com/countersign-deploy/countersign/internal/base/version.Version=$(VERSION)
WITH_TOOLS := PATH="$(TOOLS)/bin:$$PATH:/usr/sbin:/sbin"

export COUNTERSIGN_TOOLS := $(TOOLS)
# The linter's cache contains absolute paths, so a finding cached in another checkout would escape the exclusions.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache$(CURDIR)

# As in a release. These, and the packages of the system tests, then compile each dependency once between them.
lint upgrade chaos soak failover screenshots: export CGO_ENABLED := 0

.PHONY: build signer dist vulncheck demo test-fast test test-system upgrade chaos soak failover bench screenshots fuzz lint generate check-generated clean

build: signer ## bin/deployd, bin/deployctl, bin/node-agent, bin/deploybot, and the signing page
	CGO_ENABLED=0 go build -ldflags '$(STAMP)' -o bin/ ./cmd/...

signer: ## the static signing page, in bin/signer
	scripts/signer bin/signer

dist: ## packages, archives and checksums, in dist/
	@scripts/get nfpm zip
	rm -rf dist
	$(WITH_TOOLS) VERSION=$(VERSION) scripts/dist dist

demo: build ## start everything, then prepare, approve, deploy and verify
	@scripts/get postgres git ssh
	@scripts/demo

# The race detector watches all our code, and every library but these. They only calculate, and are many times slower under it.
# Its checks of unsafe pointers are off, since only generated code and libraries have those.
# The tests build the programs with the same flags.
UNWATCHED := crypto/internal/fips140/... vendor/golang.org/x/crypto/... compress/... regexp/... github.com/santhosh-tekuri/jsonschema/...
export COUNTERSIGN_RACE_FLAGS := -gcflags=all=-d=checkptr=0 $(foreach packages,$(UNWATCHED),-gcflags=$(packages)=-race=false)
RACE := -race $(COUNTERSIGN_RACE_FLAGS)

# make lint does the vetting. Collecting garbage less often, and not sleeping a second at each exit, only saves time.
GO_TEST := $(WITH_TOOLS) GOGC=400 GORACE=atexit_sleep_ms=0 scripts/in-memory go test -count=1 -vet=off

# $(call run-tests,FOLDER,FLAGS,COMMAND THAT LISTS PACKAGES) runs every test, and keeps the test binaries in the folder,
# so that go links only those that have changed. It names each for its package, so a second of one name is not kept.
define run-tests
packages=$$($(3)) && \
	$(GO_TEST) $(2) -o bin/$(1)/ -ldflags '-s -w' $$(echo "$$packages" | awk -F/ '!seen[$$NF]++') && \
	echo "$$packages" | awk -F/ 'seen[$$NF]++' | xargs -r env $(GO_TEST) $(2)
endef

test-fast: export COUNTERSIGN_FAST := 1
test-fast: ## unit tests, and whole installations in one process; no built binaries, and no race detector
	@scripts/get postgres git ssh curl cc files grpcurl jq
	$(call run-tests,tests,-p 4 -parallel 8,go list ./... | grep -v /e2e)

test: ## all tests that need no root, with the race detector
	@scripts/get postgres git ssh curl cc files chromium grpcurl jq
	$(call run-tests,race-tests,$(RACE) -parallel 4 -timeout 30m,go list ./...)

test-system: ## tests that need root: Docker engines in network namespaces, a systemd host, and the other programs of docs/reference/testing.md
	@scripts/get postgres postgres-18 pgbouncer git ssh curl cc docker old-compose servers gitea vault systemd-host first-agent balancer nfpm sandbox strace tofu ansible chromium
	$(WITH_TOOLS) go test $(RACE) -count=1 -parallel 3 -timeout 30m -tags system ./e2e/system/

upgrade: ## a running installation of the first release, through the steps in CHANGELOG.md; needs git's history
	@scripts/get postgres git ssh first-release
	$(GO_TEST) -tags system -v ./e2e/upgrade -first $(TOOLS)/first-release

SEED   ?= 1
FAULTS ?= 54
CHAOS  := scripts/get postgres git balancer && go mod download && $(WITH_TOOLS) go test -count=1 -timeout 0 -tags system ./e2e/chaos/ -v

chaos: ## the fault harness, and the proof that its checker works; needs root
	$(CHAOS) -seed $(SEED) -faults $(FAULTS)

SEEDS       ?= 1 2 3 4
SOAK_FAULTS ?= 500

soak: ## a long round of the fault harness for each seed, with a standby failover; output in bin/soak; needs root
	@scripts/get postgres git balancer
	go mod download
	$(WITH_TOOLS) scripts/soak bin/soak $(SOAK_FAULTS) $(SEEDS)

failover: ## measure the time from a leader's end to the next dispatch; needs root
	$(CHAOS) -run '^$$' -bench Failover -benchtime 20x

BENCH ?= .
# The fleet's rollout is measured beside that of this commit. Make it empty to leave that out.
RELEASED ?= 706c5be

bench: ## the figures of docs/reference/performance.md; needs root, and about half an hour
	@scripts/get postgres git ansible peers iptables docker
	go mod download
	$(if $(RELEASED),released=$$(mktemp -d) && trap 'rm -rf "$$released"' EXIT && \
		git archive $(RELEASED) | tar -x -C "$$released" && go -C "$$released" mod download &&) \
	$(WITH_TOOLS) CGO_ENABLED=0 go test -count=1 -timeout 0 -tags system ./bench/ -run '^$$' -bench '$(BENCH)' -benchtime 1x \
		$(if $(RELEASED),-released "$$released") $(BENCHFLAGS)

screenshots: ## each page of the console, empty, ordinary and with 1,000 nodes, in bin/screenshots
	@scripts/get postgres git chromium
	rm -rf bin/screenshots
	$(GO_TEST) -tags system -v ./e2e/screenshots -into $(CURDIR)/bin/screenshots

FUZZ     ?= .
FUZZTIME ?= 3m

fuzz: ## each parser of ours in turn, or those that FUZZ matches; the tests run only the seeds
	@scripts/fuzz '$(FUZZ)' -fuzztime $(FUZZTIME) $(FUZZFLAGS)

lint:
	@scripts/get buf golangci-lint
	go build ./...
	GOOS=windows go build -o /dev/null ./cmd/deployctl
	GOOS=js GOARCH=wasm go build -trimpath -o /dev/null ./cmd/signer
	go vet -tags system ./...
	$(WITH_TOOLS) golangci-lint run
	$(WITH_TOOLS) buf lint
	$(WITH_TOOLS) buf breaking --against e2e/testdata/release1/api.binpb.gz
	$(WITH_TOOLS) buf format --diff --exit-code

VULNDB ?= https://vuln.go.dev

vulncheck: ## known vulnerabilities that the code can reach; skipped where their database cannot be
	@scripts/get curl
	@if curl --silent --fail --max-time 10 --output /dev/null $(VULNDB)/index/db.json; then \
		scripts/get govulncheck && $(WITH_TOOLS) govulncheck -db $(VULNDB) ./...; \
	else echo 'Skipped govulncheck: cannot reach $(VULNDB)'; fi

generate: ## Go from proto/ and store/queries/, and the script in the GitLab template
	@scripts/get buf generators
	$(WITH_TOOLS) buf generate
	$(WITH_TOOLS) sqlc generate
	go run ./internal/backend/db/genreader
	cd packaging/ci && sed -i '/^    - |$$/q' countersign.gitlab-ci.yml && sed 's/^./      &/' countersign.sh >>countersign.gitlab-ci.yml

check-generated:
	@scripts/get buf generators
	$(WITH_TOOLS) sqlc diff
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(WITH_TOOLS) buf generate --output "$$fresh" && \
		diff -r -x '*.proto' "$$fresh/proto" proto || { echo 'Generated code is out of date. Run: make generate'; exit 1; }
	go mod tidy -diff

clean:
	rm -rf bin dist
