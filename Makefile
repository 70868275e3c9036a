SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

# The image to build or deploy.
IMG ?= sluice:dev
# The releases from which the end-to-end tests upgrade. Their images are OLD_REPOSITORY:RELEASE; without it, those tests are skipped.
OLD_RELEASES := 4578c91 b4c8ed4
OLD_SOURCES := $(OLD_RELEASES:%=bin/source-%)
OLD_REPOSITORY ?=
# More flags for the end-to-end tests, such as "-run Upgrade".
E2E_FLAGS ?=
# With "shared", the end-to-end tests also apply the cases of the folder SLUICE_SHARED.
E2E_TAGS ?=
# The profile to deploy: gate, gate-spread or full.
PROFILE ?= full
# Names from config/components to deploy as well, such as "secrets".
COMPONENTS ?=
# The version that the image reports, and the platforms of the image that docker-push builds.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
IMAGE_PLATFORMS ?= linux/amd64,linux/arm64
# The image that a release's chart and manifests install, without its tag. With SNAPSHOT=false, the release is drafted on GitHub.
export IMAGE_REPOSITORY ?= sluice
SNAPSHOT ?= true
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
CONTAINER_TOOL ?= docker
export KUBECTL ?= kubectl

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT ?= bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# Starts a recipe that needs etcd, kube-apiserver and kubectl.
WITH_ASSETS := KUBEBUILDER_ASSETS=$$(hack/assets.sh); export KUBEBUILDER_ASSETS;

.PHONY: help generate verify-generated build unit test race lint vet demo e2e old-sources bench
.PHONY: docker-build docker-push install deploy undeploy uninstall dist release

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-18s%s\n", $$1, $$2}' $(MAKEFILE_LIST)

generate: ## Write the deep-copy code and the CRDs from api/, and the chart's copy of config/.
	go tool controller-gen object crd:generateEmbeddedObjectMeta=true paths=./api/... output:crd:dir=config/crd/bases
	hack/copy-to-chart.sh

verify-generated: ## Fail if the generated files are out of date.
	hack/verify-generated.sh

build: ## Build the programs of cmd/ into bin/.
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

unit: ## Run the tests that need no API server.
	go test ./api/... ./cmd/... ./internal/... ./test/layers

# Not cached: Go does not see that the suites read config/ in TestMain.
test: ## Run the unit tests, and the integration tests on a real API server.
	$(WITH_ASSETS) go test -count 1 -p 2 -parallel 6 ./...

# The packages whose goroutines share state, and the suites that drive them.
RACE_PACKAGES := $(patsubst %,./internal/%/...,audit lookup manager reconcile registry review scheduling webhook) \
	$(patsubst %,./test/integration/%,admission gate hold running)

# The suites run one at a time, and -p 1 would also compile on one core, so go list compiles them first.
race: ## Run the tests of the packages that share state, with the race detector. It needs a C compiler.
	go list -race -test -export $(RACE_PACKAGES) >/dev/null
	$(WITH_ASSETS) go test -race -vet=off -count 1 -p 1 -parallel 4 $(RACE_PACKAGES)

lint: $(GOLANGCI_LINT) ## Run golangci-lint, and lint the chart and the workflows.
	$(GOLANGCI_LINT) run
	$$(hack/tool.sh helm) lint --strict --quiet --kube-version 1.31.0 charts/sluice
	$$(hack/tool.sh actionlint)

vet: ## Run go vet, on tagged tests too.
	go vet -tags e2e,shared,bench ./...

demo: ## Show Sluice at work on a throwaway API server. KEEP=1 leaves it up.
	@$(WITH_ASSETS) go build -o bin/demo/ ./cmd/webhook ./hack/demo; \
		exec bin/demo/demo --webhook bin/demo/webhook $(if $(filter-out 0,$(KEEP)),--keep)

e2e: $(if $(OLD_REPOSITORY),$(OLD_SOURCES)) ## Deploy IMG to the cluster of E2E_KUBECONFIG, and run the end-to-end tests there.
	$(if $(E2E_KUBECONFIG),,$(error set E2E_KUBECONFIG to the kubeconfig of a cluster that the tests may break))
	KUBECONFIG=$(abspath $(E2E_KUBECONFIG)) $(MAKE) deploy
	E2E_KUBECONFIG=$(abspath $(E2E_KUBECONFIG)) IMG=$(IMG) OLD_REPOSITORY=$(OLD_REPOSITORY) \
		go test -tags e2e,$(E2E_TAGS) -count 1 -p 1 -parallel 4 -timeout 40m ./test/e2e/... $(E2E_FLAGS)

old-sources: $(OLD_SOURCES) ## Unpack the releases that the upgrade tests start from, and print their folders.
	@echo $^

bench: ## Run the benchmarks.
	$(WITH_ASSETS) go test -tags bench -p 1 -run '^$$' -bench . -benchtime 1x -timeout 60m ./...

docker-build: ## Build the image IMG.
	$(CONTAINER_TOOL) build --build-arg VERSION=$(VERSION) --tag $(IMG) .

docker-push: ## Build the image IMG for each of IMAGE_PLATFORMS, and push it.
	$(CONTAINER_TOOL) buildx build --platform $(IMAGE_PLATFORMS) --build-arg VERSION=$(VERSION) --tag $(IMG) --push .

install: ## Apply the CRDs to the current cluster.
	$(KUBECTL) apply --kustomize config/crd
	$(KUBECTL) wait --for condition=Established --timeout 60s --filename config/crd/bases

deploy: $(if $(filter full,$(PROFILE)),install) ## Deploy IMG to the current cluster, and wait until it answers.
	PROFILE=$(PROFILE) hack/deploy.sh $(IMG) $(COMPONENTS)

undeploy: ## Remove Sluice but for its CRDs. It stops while held Pods conflict, unless FORCE=1.
	go run ./cmd/kubectl-sluice uninstall $(if $(filter-out 0,$(FORCE)),--force)

uninstall: undeploy ## Remove Sluice with its CRDs, and so with every object of its kinds.
	$(KUBECTL) delete --ignore-not-found --timeout 5m --kustomize config/crd

dist: ## Write dist/install.yaml, one manifest that installs IMG, and the CLI for each of PLATFORMS.
	mkdir -p dist
	{ $(KUBECTL) kustomize config/crd; echo ---; PROFILE=full hack/render.sh $(IMG) $(COMPONENTS); } >dist/install.yaml
	for platform in $(PLATFORMS); do \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -ldflags '-s -w' -o dist/$${platform/\//-}/ ./cmd/kubectl-sluice; \
	done

release: ## Write the plugin's archives, a krew manifest, the chart, the plain manifests and checksums into dist/.
	$$(hack/tool.sh goreleaser) release --clean --snapshot=$(SNAPSHOT) --parallelism 1 --timeout 90m
	cp bin/release/* dist/

# The folder gets its name last, so that a run that was cut short leaves no half of a release.
$(OLD_SOURCES): bin/source-%:
	mkdir -p $@.partial
	git archive $* | tar -x -C $@.partial
	mv $@.partial $@

bin/golangci-lint-%/golangci-lint:
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
