# "make demo" and "make test" need only Go, make and a C compiler. The targets that need other
# programs install them under .tools, with micromamba and npm.

TOOLS := $(CURDIR)/.tools
GOLANGCI_LINT := v2.15.0

.PHONY: build demo test e2e lint bench clean

build:
	go build -o bin/tidemark ./cmd/tidemark

demo: build
	bin/tidemark demo

test:
	go test ./...

e2e: build $(TOOLS)/conda/ready
	go test -tags e2e -count=1 ./e2e

lint: $(TOOLS)/golangci-lint-$(GOLANGCI_LINT)
	go vet -tags e2e ./...
	$< run

# For example: make bench BENCH='-only load -pools 5000'
bench: build $(TOOLS)/conda/ready
	go run ./bench $(BENCH)

clean:
	rm -rf bin dist .tools

$(TOOLS)/conda/ready: e2e/conda.txt
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(@D) --channel conda-forge --override-channels --file $<
	touch $@

$(TOOLS)/golangci-lint-$(GOLANGCI_LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)
	mv $(TOOLS)/golangci-lint $@
