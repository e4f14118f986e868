# "make release" runs this once the image and the chart are built and pushed.
version: 2
project_name: pitcrew
dist: bin/dist

before:
  hooks:
    - make completions

builds:
  - main: ./cmd/pitcrew
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # As for the image, so that the Linux binaries are the same files.
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X github.com/pitcrew/pitcrew/internal/version.Version={{ .Tag }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - files:
      - LICENSE
      - README.md
      - src: bin/completions/*
        dst: completions

checksum:
  name_template: checksums.txt
  extra_files: &extra
    - glob: bin/pitcrew-image.tar
    - glob: bin/chart/*.tgz

release:
  prerelease: auto
  extra_files: *extra

# The manifest for Krew's index is left in bin/dist/krew.
krews:
  - name: pitcrew
    homepage: https://github.com/pitcrew/pitcrew
    short_description: Provision and maintain DPUs, NICs, GPUs and hosts
    description: Install pitcrew, follow and steer its rollouts, and ask what a host waits for.
    skip_upload: true
