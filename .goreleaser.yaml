# make release runs this as a snapshot, and the release workflow for a tag.
version: 2
project_name: sluice

before:
  hooks:
    # goreleaser wants dist/ empty at this point, so these files wait in bin/.
    - hack/release-files.sh bin/release {{ .Version }} {{ .Env.IMAGE_REPOSITORY }}

builds:
  - id: plugin
    main: ./cmd/kubectl-sluice
    binary: kubectl-sluice
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/sluice-gate/sluice/internal/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - name_template: kubectl-sluice_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    files: [LICENSE]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt
  extra_files: &files
    - glob: bin/release/*

release:
  github: {owner: sluice-gate, name: sluice}
  draft: true
  extra_files: *files

krews:
  - name: sluice
    homepage: https://github.com/sluice-gate/sluice
    url_template: https://github.com/sluice-gate/sluice/releases/download/{{ .Tag }}/{{ .ArtifactName }}
    short_description: Say why a workload will not start
    description: |
      Checks manifests for mistakes that Kubernetes accepts but cannot run,
      and names the root cause of a workload that does not work.
    repository: {owner: sluice-gate, name: krew-index}
    skip_upload: true

changelog:
  disable: true
