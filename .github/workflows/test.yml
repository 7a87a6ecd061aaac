---
name: Test

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  debian:
    name: Linters, unit tests and scenarios on Debian
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade scenario provisions with an earlier commit
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: make test

  ubuntu:
    # Laravel and Horizon come from Composer. tests/harness/images.py gives each release a Laravel that its PHP can run.
    name: Scenarios on ${{ matrix.image }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        image: ["ubuntu:22.04", "ubuntu:24.04", "ubuntu:26.04"]
    env:
      STOKER_IMAGE: ${{ matrix.image }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade scenario provisions with an earlier commit
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      # The scenario `ubuntu` imitates Ubuntu on Debian.
      - run: make scenarios SCENARIOS="$(ls molecule | grep -vx -e ubuntu -e '.*\.py' | xargs)"
