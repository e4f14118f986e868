version: "2"

run:
  timeout: 20m
  tests: true
  build-tags:
    - root

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - importas
    - misspell
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        # The public packages cost their importers next to nothing.
        api:
          list-mode: strict
          files:
            - "**/api/*/v1*/*.go"
            - "!$test"
          allow:
            - $gostd
            - k8s.io/api/
            - k8s.io/apimachinery/
            - k8s.io/utils/ptr # Which apimachinery needs too.
            - github.com/pitcrew/pitcrew/api/
        # Protocols, and nothing of Kubernetes.
        hardware:
          list-mode: lax
          files:
            - "**/internal/hardware/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/internal/hardware/
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: hardware packages speak a protocol and know nothing of Kubernetes
            - pkg: k8s.io/
              desc: hardware packages speak a protocol and know nothing of Kubernetes
            - pkg: sigs.k8s.io/
              desc: hardware packages speak a protocol and know nothing of Kubernetes
        # The plumbing below every domain.
        kube:
          list-mode: lax
          files:
            - "**/internal/kube/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/config
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: kube imports only the API types and their definitions
        # Each domain has a rule. This one writes the agent's configuration file, so it may import its type.
        dpu:
          list-mode: lax
          files:
            - "**/internal/dpu/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/dpu
            - github.com/pitcrew/pitcrew/internal/agent/config
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # The coordinator knows no requestor.
        maintenance:
          list-mode: lax
          files:
            - "**/internal/maintenance/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/maintenance
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # The operator configuration.
        system:
          list-mode: lax
          files:
            - "**/internal/system/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/system
            - github.com/pitcrew/pitcrew/config
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # What runs on a DPU.
        agent:
          list-mode: lax
          files:
            - "**/internal/agent/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/agent
            - github.com/pitcrew/pitcrew/config
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # Services on DPUs.
        service:
          list-mode: lax
          files:
            - "**/internal/service/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/service
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # The switch on a DPU.
        chain:
          list-mode: lax
          files:
            - "**/internal/chain/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/chain
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # The NIC stack.
        nic:
          list-mode: lax
          files:
            - "**/internal/nic/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/nic
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # The GPU stack.
        gpu:
          list-mode: lax
          files:
            - "**/internal/gpu/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/gpu
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # Ansible runs.
        dataplane:
          list-mode: lax
          files:
            - "**/internal/dataplane/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/dataplane
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # Volumes.
        storage:
          list-mode: lax
          files:
            - "**/internal/storage/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/storage
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # Tenants' networks.
        vpc:
          list-mode: lax
          files:
            - "**/internal/vpc/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/vpc
            - github.com/pitcrew/pitcrew/internal/chain/ports # Which names the host's functions.
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # The KMS plugin.
        kms:
          list-mode: lax
          files:
            - "**/internal/kms/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/api/
            - github.com/pitcrew/pitcrew/internal/hardware/
            - github.com/pitcrew/pitcrew/internal/kube
            - github.com/pitcrew/pitcrew/internal/version
            - github.com/pitcrew/pitcrew/internal/kms
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: domains meet only through API objects
        # The schema checker stands alone.
        compat:
          list-mode: lax
          files:
            - "**/internal/compat/**"
            - "!$test"
          allow:
            - github.com/pitcrew/pitcrew/internal/compat
          deny:
            - pkg: github.com/pitcrew/pitcrew/
              desc: the checker knows nothing of pitcrew's own kinds
        # The other packages join domains, so only this rule binds them.
        lab:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!**/internal/cli/**"
            - "!**/internal/lab/**"
          deny:
            - pkg: github.com/pitcrew/pitcrew/internal/lab
              desc: only the command line and tests may use simulated hardware
    importas:
      no-unaliased: true
      alias:
        - pkg: github.com/pitcrew/pitcrew/api/(\w+)/v1(?:alpha|beta)1
          alias: ${1}v1
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/pitcrew/pitcrew

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
