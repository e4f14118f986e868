name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The CRDs are compared with the last release's.
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make verify-tidy
      - run: make verify-generated
      - run: make vet
      - run: make lint
      - run: make compat

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    defaults:
      run:
        shell: bash -el {0} # A login shell has micromamba's environment.
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: tools
          condarc: "channels: [conda-forge]"
          create-args: >-
            kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-node=1.34 etcd kubernetes-helm actionlint prometheus
      - name: Install what the tests check against
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends redfishtool python3-yaml openvswitch-switch containernetworking-plugins
          echo "KUBEBUILDER_ASSETS=$CONDA_PREFIX/bin" >>"$GITHUB_ENV"
      # The vendors' reference files are not in the repository. With CI unset, a test that lacks them or a program is skipped.
      - run: make test CI=
      - run: sudo --preserve-env env "PATH=$PATH" make test-root CI=

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make image
