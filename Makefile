# "make demo" and "make test" need only Go, make and a C compiler. The targets that need other
# programs install them, with micromamba, npm and apt-get.

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
TOOLS := $(CURDIR)/.tools
NPM := e2e/node_modules/.bin
GOLANGCI_LINT := v2.15.0

VERSION := $(shell sed -n 's/^const release = "\(.*\)"$$/\1/p' cmd/tidemark/version.go)
ARCHIVE = tidemark-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
WINDOWS_ARCHIVE = tidemark-$(VERSION)-windows-amd64
FOR_WINDOWS := GOOS=windows GOARCH=amd64 CGO_ENABLED=1 CC=x86_64-w64-mingw32-gcc
FUZZTIME ?= 1m
KILLS ?= 1000
SEED ?= $(shell date +%s)

.PHONY: build install dist dist-native dist-windows demo test race e2e lint soak fuzz bench reference clean mingw wine chromium firefox az

build:
	go build -o bin/tidemark ./cmd/tidemark

install:
	go install ./cmd/tidemark

dist:
	rm -rf dist
	$(MAKE) dist-native dist-windows
	cd dist && sha256sum tidemark-* > SHA256SUMS

# $(call gather,NAME,ENVIRONMENT) fills dist/NAME with what every archive has, for the platform that the environment names.
define gather
	$(2) go build -trimpath -ldflags '-s -w' -o dist/$(1)/ ./cmd/tidemark
	$(2) scripts/licenses.sh dist/$(1)/licenses
	cp -R README.md CHANGELOG.md docs deploy dist/$(1)
endef

dist-native:
	$(call gather,$(ARCHIVE))
	mkdir -p dist/$(ARCHIVE)/completion
	for shell in bash zsh fish; do dist/$(ARCHIVE)/tidemark completion $$shell > dist/$(ARCHIVE)/completion/tidemark.$$shell || exit; done
	cd dist && tar -czf $(ARCHIVE).tar.gz $(ARCHIVE) && rm -r $(ARCHIVE)

# The binary has parts of mingw's C runtime in it.
dist-windows: mingw
	$(call gather,$(WINDOWS_ARCHIVE),$(FOR_WINDOWS))
	install -D -m 644 -t dist/$(WINDOWS_ARCHIVE)/licenses/mingw-w64 /usr/share/doc/mingw-w64-common/copyright
	cd dist && zip -qrm $(WINDOWS_ARCHIVE).zip $(WINDOWS_ARCHIVE)

demo: build
	bin/tidemark demo

test:
	go test ./...

race:
	go test -race -timeout 40m ./...

e2e: build mingw wine chromium firefox az $(TOOLS)/prometheus/ready $(TOOLS)/conda/ready e2e/node_modules
	go test -tags e2e -count=1 -timeout 40m ./e2e

lint: $(TOOLS)/golangci-lint-$(GOLANGCI_LINT) e2e/node_modules
	go vet -tags e2e ./...
	GOOS=windows go vet -trimpath ./internal/osfile
	$< run
	$(NPM)/tsc -p web
	$(NPM)/tsc -p e2e
	$(NPM)/biome check --error-on-warnings

# A failure names its seed, which SEED= runs again.
soak: build
	go test -tags e2e -count=1 -timeout 0 ./e2e -run '^TestKills$$' -kills $(KILLS) -seed $(SEED)
	go test -count=1 -timeout 0 ./test/acceptance ./projections/fleet ./projections/alert -run '^TestSimulation' -simulations 200 -seed $(SEED)

# A find is written to the package's testdata/fuzz, where "make test" runs it from then on.
fuzz:
	for package in $$(go list ./...); do \
		for target in $$(go test $$package -list '^Fuzz' | grep '^Fuzz'); do \
			go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; \
		done; \
	done

reference:
	go test ./cmd/tidemark -run '^TestReference$$' -update

# For example: make bench BENCH='-only load,polls -pools 5000 -days 10'. BENCH=-h lists the parts and the flags.
bench: build chromium $(TOOLS)/conda/ready e2e/node_modules
	go run ./bench $(BENCH)

clean:
	rm -rf bin dist .tools e2e/node_modules

chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || { $(SUDO) apt-get update && $(SUDO) apt-get install --yes chromium; }

firefox:
	@command -v firefox-esr >/dev/null || { $(SUDO) apt-get update && $(SUDO) apt-get install --yes --no-install-recommends firefox-esr; }

az:
	@command -v az >/dev/null || { $(SUDO) apt-get update && $(SUDO) apt-get install --yes --no-install-recommends azure-cli; }

mingw:
	@command -v x86_64-w64-mingw32-gcc >/dev/null && command -v zip >/dev/null && command -v unzip >/dev/null || \
		{ $(SUDO) apt-get update && $(SUDO) apt-get install --yes --no-install-recommends gcc-mingw-w64-x86-64-win32 zip unzip; }

wine:
	@command -v wine >/dev/null || { $(SUDO) apt-get update && $(SUDO) apt-get install --yes --no-install-recommends wine wine64; }

# Installing these would start services on every address, so they are only unpacked. Alertmanager has its templates' path built in.
# Newer releases of Debian have promtool in a package of its own.
$(TOOLS)/prometheus/ready:
	$(SUDO) apt-get update
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && apt-get download prometheus-alertmanager && { apt-get download promtool || apt-get download prometheus; }
	cd $(@D) && for package in *.deb; do dpkg-deb --extract $$package . && rm $$package || exit; done
	test -f /usr/share/prometheus/alertmanager/default.tmpl || \
		$(SUDO) install -D -m 644 -t /usr/share/prometheus/alertmanager $(@D)/usr/share/prometheus/alertmanager/*.tmpl
	touch $@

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
