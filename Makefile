export CGO_ENABLED = 0

.PHONY: build test race fuzz lint docs bench

build:
	go build -trimpath -ldflags '-s -w' -o dbcli-mcp ./cmd/dbcli-mcp

test:
	@scripts/install-test-tools
	go test -timeout 40m ./...
	go test -C internal/validator/crosscheck ./...

# The race detector needs cgo; the shipped binary does not.
race:
	CGO_ENABLED=1 go test -race -short -timeout 40m ./...

fuzz:
	scripts/fuzz
	cd internal/validator/crosscheck && ../../../scripts/fuzz

lint:
	for os in linux darwin windows; do GOOS=$$os go vet ./... || exit 1; done
	golangci-lint run ./...
	cd internal/validator/crosscheck && go vet ./... && golangci-lint run ./...
	npm run --silent --prefix internal/viewer lint

docs:
	go test ./cmd/dbcli-mcp -run ToolList -update

# CHINOOK=file loads the Chinook script for PostgreSQL instead of made-up data of its shape.
bench: build
	@scripts/install-test-tools
	@bench/install-peers
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 60m ./bench
