# Needs only Go and make. Tools are pinned here and installed into bin/.

CONTROLLER_GEN_VERSION := v0.23.0
CRD_REF_DOCS_VERSION   := v0.3.0
GOLANGCI_LINT_VERSION  := v2.15.0

CONTROLLER_GEN := bin/controller-gen-$(CONTROLLER_GEN_VERSION)
CRD_REF_DOCS   := bin/crd-ref-docs-$(CRD_REF_DOCS_VERSION)
GOLANGCI_LINT  := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS   := -X github.com/pitcrew/pitcrew/internal/version.Version=$(VERSION)
IMAGE     ?= ghcr.io/pitcrew/pitcrew
CHARTS    ?= oci://ghcr.io/pitcrew/charts
PACKAGES  ?= ./...
TESTFLAGS ?=

export CGO_ENABLED := 0

.DEFAULT_GOAL := help
.PHONY: image push-image chart completions release
.PHONY: help build build-agent demo test lint vet generate generate-api generate-proto generate-rbac generate-docs verify-generated verify-tidy compat test-race test-root

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/pitcrew
	go build -ldflags '$(LDFLAGS)' -o bin/pitcrew ./cmd/pitcrew

build-agent: ## Build bin/pitcrew-linux-arm64, which the manager serves to DPUs
	$(call build-linux,arm64)

# The same commit and Go version give the same bytes.
build-linux = GOOS=linux GOARCH=$(1) go build -trimpath -buildvcs=false -ldflags '-s -w $(LDFLAGS)' -o bin/pitcrew-linux-$(1) ./cmd/pitcrew
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)
TAG = $(subst +,_,$(VERSION))

image: build-agent ## Build bin/pitcrew-image.tar, an OCI archive of IMAGE for amd64 and arm64
	$(call build-linux,amd64)
	go run ./hack/image -name '$(IMAGE):$(TAG)' -created $(SOURCE_DATE_EPOCH) -output bin/pitcrew-image.tar

push-image: image ## Build the image, and push it as IMAGE
	go run ./hack/image -name '$(IMAGE):$(TAG)' -created $(SOURCE_DATE_EPOCH) -push

chart: ## Package the Helm chart into bin/chart (needs helm)
	rm -rf bin/chart
	helm package deploy/chart --destination bin/chart --app-version '$(TAG)' $(if $(filter v%,$(VERSION)),--version '$(VERSION:v%=%)')

completions: build ## Write shell completions into bin/completions
	mkdir -p bin/completions
	for shell in bash zsh fish; do bin/pitcrew completion $$shell >bin/completions/pitcrew.$$shell || exit; done

release: push-image chart ## Publish the tagged commit: image, chart and binaries (needs helm and goreleaser)
	helm push bin/chart/*.tgz '$(CHARTS)'
	goreleaser release --clean

demo: build ## Set up a simulated fleet, and upgrade it
	bin/pitcrew lab demo

test: ## Run the tests (narrow them with PACKAGES and TESTFLAGS); the first run builds Kubernetes
	go run ./cmd/pitcrew lab assets
	go test -timeout 30m $(TESTFLAGS) $(PACKAGES)

test-race: ## Run the tests under the race detector, which needs a C compiler
	go run ./cmd/pitcrew lab assets
	hack/test-race.sh $(TESTFLAGS) $(PACKAGES)

test-root: ## Run, as root, the tests that need namespaces: Open vSwitch, OVN, kubelets, keepalived, loop devices
	hack/test-root.sh $(TESTFLAGS)

lint: $(GOLANGCI_LINT) ## Run golangci-lint
	$(GOLANGCI_LINT) run $(PACKAGES)

vet: ## Run go vet
	go vet -tags root $(PACKAGES)

generate: generate-api ## Regenerate deep copies, CRDs, RBAC and the generated docs
	@$(MAKE) --no-print-directory generate-proto generate-rbac generate-docs

generate-api: $(CONTROLLER_GEN) ## Regenerate only deep copies and CRDs
	$(CONTROLLER_GEN) object crd paths=./api/... output:crd:dir=config/crd
	$(CONTROLLER_GEN) object crd paths=./internal/kube/thirdparty/... output:crd:dir=internal/kube/thirdparty/crd

generate-proto:
	go run ./hack/protogen internal/hardware/storageplugin/plugin.proto

generate-rbac: $(CONTROLLER_GEN)
	hack/generate-rbac.sh $(CONTROLLER_GEN)

generate-docs: $(CRD_REF_DOCS)
	$(CRD_REF_DOCS) --log-level=error --config=hack/api-docs.yaml --source-path=api --max-depth=20 --renderer=markdown --output-path=docs/api.md
	go run ./hack/compatdoc docs/compatibility.md

verify-generated: ## Fail if make generate changes anything
	@hack/verify-generated.sh $(MAKE) --no-print-directory generate

verify-tidy: ## Fail if go.mod or go.sum is not tidy
	go mod tidy -diff

compat: build ## Compare config/crd with the git ref REF (default: the last release)
	@hack/compat-check.sh '$(REF)'

# The version in a tool's file name makes a new pin install it again.
install-tool = GOBIN='$(CURDIR)/bin' go install $(1)@$(2) && mv bin/$(notdir $(1)) $@

$(CONTROLLER_GEN):
	$(call install-tool,sigs.k8s.io/controller-tools/cmd/controller-gen,$(CONTROLLER_GEN_VERSION))

$(CRD_REF_DOCS):
	$(call install-tool,github.com/elastic/crd-ref-docs,$(CRD_REF_DOCS_VERSION))

$(GOLANGCI_LINT):
	$(call install-tool,github.com/golangci/golangci-lint/v2/cmd/golangci-lint,$(GOLANGCI_LINT_VERSION))
