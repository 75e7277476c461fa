# "make demo" and "make test" need only Go, make and a C compiler. The targets that need other
# programs install them, with micromamba, npm and apt-get.

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
TOOLS := $(CURDIR)/.tools
NPM := e2e/node_modules/.bin
GOLANGCI_LINT := v2.15.0

.PHONY: build demo test e2e lint bench clean chromium

build:
	go build -o bin/tidemark ./cmd/tidemark

demo: build
	bin/tidemark demo

test:
	go test ./...

e2e: build chromium $(TOOLS)/conda/ready e2e/node_modules
	go test -tags e2e -count=1 ./e2e

lint: $(TOOLS)/golangci-lint-$(GOLANGCI_LINT) e2e/node_modules
	go vet -tags e2e ./...
	$< run
	$(NPM)/tsc -p web
	$(NPM)/tsc -p e2e
	$(NPM)/biome check --error-on-warnings

# For example: make bench BENCH='-only load -pools 5000'
bench: build chromium $(TOOLS)/conda/ready e2e/node_modules
	go run ./bench $(BENCH)

clean:
	rm -rf bin dist .tools e2e/node_modules

chromium:
	command -v chromium || command -v chromium-browser || { $(SUDO) apt-get update && $(SUDO) apt-get install --yes chromium; }

e2e/node_modules: e2e/package-lock.json
	cd e2e && npm ci --no-audit --no-fund
	touch $@

$(TOOLS)/conda/ready: e2e/conda.txt
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(@D) --channel conda-forge --override-channels --file $<
	touch $@

$(TOOLS)/golangci-lint-$(GOLANGCI_LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)
	mv $(TOOLS)/golangci-lint $@
