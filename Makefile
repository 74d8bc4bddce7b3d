# Programs that .ci/install-tools put in .tools come first on PATH.
export PATH := $(CURDIR)/bin:$(CURDIR)/.tools/bin:$(PATH)
export CGO_ENABLED := 0
# With the same flags, building, testing and linting share their compiled packages.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
# The tests' R is not on PATH, where it would hide the R of the benchmarks.
export CORANK_RSCRIPT ?= $(wildcard $(CURDIR)/.tools/r/bin/Rscript)

.PHONY: build test test-faults test-spark test-race test-arm64 lint demo bench dist clean

build:
	go build -o bin/ ./cmd/corank

test:
	go test -timeout 25m ./...

# All kills, disk failures and corrupt files, of which `make test` runs a sample.
test-faults:
	go test ./cmd/corank -every-fault

# Reads a lake with Spark, in local mode on loopback. It requires Java 17, and pyspark for python3.
test-spark:
	go test ./bench/conformance -count 1 -run 'TestLake$$/Engines/Spark|TestLake$$/Interrupted/Engines/Spark' -spark

# The race detector requires a C compiler. With -short, slow tests run fewer rounds,
# and slow tests that add no concurrency are skipped.
test-race:
	CGO_ENABLED=1 go test -vet=off -race -short \
		./internal/... ./format/... ./engine/... ./query/... ./cmd/internal/...

# Runs the NEON kernels on any Linux machine that has qemu-user. Emulation is slow, so tests of other code are skipped.
test-arm64:
	CORANK_EXPECT_KERNEL=neon GOARCH=arm64 go test -vet=off -short -tags emulated -exec qemu-aarch64 \
		./internal/kernel ./internal/linalg ./engine ./engine/internal/...

lint:
	test -z "$$(gofmt -l internal engine format query cmd bench | tee /dev/stderr)"
	go mod tidy -diff
	go fix -diff ./...
	go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./internal/kernel ./internal/scratch
	GOOS=windows go vet ./internal/scratch
	env golangci-lint run
	env mypy --ignore-missing-imports --disallow-untyped-defs bench/peers
	env tsc --project cmd/internal/web/page

demo: build
	mkdir -p demo
	bin/corank simulate --force -o demo/study.tsv --truth demo/modules.tsv
	bin/corank build demo/study.tsv --force -o demo/study.net
	bin/corank neighbors demo/study.net G00001 --limit 10

# Times the suites and updates docs/performance.md. For example: make bench BENCH='-only headline -runs 5'
bench: build
	go run ./bench $(BENCH)

# Static archives with their checksums, in dist. For fewer: make dist PLATFORMS=linux/amd64
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
dist: build
	.ci/dist $(PLATFORMS)

clean:
	rm -rf bin demo dist bench/work
