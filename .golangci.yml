version: "2"

run:
  build-tags: [e2e, shared, bench]
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sluice-gate/sluice]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - loggercheck
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [depguard, forbidigo]
      - path-except: ^(api|internal/(ref|workload|snapshot|upstream|ready|graph|lock|pool|validate|mutate))/
        linters: [forbidigo]

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: context-as-argument
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: this package is pure; take the time as an argument
        - pattern: \.(Now|NowMicro)$
          pkg: ^k8s\.io/apimachinery/pkg/apis/meta/v1$
          msg: this package is pure; take the time as an argument
        - pattern: ^http\.(Client|DefaultClient|Get|Head|Post|PostForm)$
          msg: this package is pure; leave I/O to the caller

    depguard:
      rules:
        pure:
          list-mode: lax
          files:
            - "**/api/v1alpha1/**"
            - "**/internal/ref/**"
            - "**/internal/workload/**"
            - "**/internal/snapshot/**"
            - "**/internal/upstream/**"
            - "**/internal/ready/**"
            - "**/internal/graph/**"
            - "**/internal/lock/**"
            - "**/internal/pool/**"
            - "**/internal/validate/**"
            - "**/internal/mutate/**"
          allow: [sigs.k8s.io/controller-runtime/pkg/scheme]
          deny:
            - {pkg: k8s.io/client-go, desc: a pure package has no client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a pure package has no client}
            - {pkg: k8s.io/utils/clock, desc: a pure package has no clock}
            - {pkg: os, desc: a pure package does no I/O}

        # The layers, in order. Each rule keeps one package from all the layers above it.
        ref:
          list-mode: lax
          files: ["**/api/v1alpha1/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/ref, desc: imports point up the layers}]
        workload:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/ref}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/workload, desc: imports point up the layers}]
        snapshot:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/snapshot, desc: imports point up the layers}]
        upstream:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/upstream, desc: imports point up the layers}]
        ready:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/ready, desc: imports point up the layers}]
        graph:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/graph, desc: imports point up the layers}]
        lock:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/lock, desc: imports point up the layers}]
        pool:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/pool, desc: imports point up the layers}]
        validate:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/validate, desc: imports point up the layers}]
        mutate:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool,validate}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/mutate, desc: imports point up the layers}]
        lookup:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool,validate,mutate}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/lookup, desc: imports point up the layers}]
        metrics:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool,validate,mutate,lookup}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/metrics, desc: imports point up the layers}]
        webhook:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool,validate,mutate,lookup,metrics}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/webhook, desc: imports point up the layers}]
        reconcile:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool,validate,mutate,lookup,metrics,webhook}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/reconcile, desc: imports point up the layers}]
        manager:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool,validate,mutate,lookup,metrics,webhook,reconcile}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/manager, desc: imports point up the layers}]
        cli:
          list-mode: lax
          files: ["**/{api/v1alpha1,internal/{ref,workload,snapshot,upstream,ready,graph,lock,pool,validate,mutate,lookup,metrics,webhook,reconcile,manager}}/**"]
          deny: [{pkg: github.com/sluice-gate/sluice/internal/cli, desc: imports point up the layers}]
