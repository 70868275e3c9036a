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
    - lll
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
      - source: '^\s*// \+kubebuilder:' # A marker cannot be wrapped.
        linters: [lll]
      - path-except: ^(api|internal/(text|rawjson|ref|workload|snapshot|graph|ready|scheduling|kinds|lock|validate|diagnose|mutate))/
        linters: [forbidigo]

  settings:
    lll:
      line-length: 140
      tab-width: 1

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
          files: ["**/{api/v1alpha1,internal/{text,rawjson,ref,workload,snapshot,graph,ready,scheduling,kinds,lock,validate,diagnose,mutate}}/**"]
          allow: [sigs.k8s.io/controller-runtime/pkg/scheme]
          deny:
            - {pkg: k8s.io/client-go, desc: a pure package has no client}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a pure package has no client}
            - {pkg: k8s.io/utils/clock, desc: a pure package has no clock}
            - {pkg: os, desc: a pure package does no I/O}
