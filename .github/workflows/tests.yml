name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    # The script installs Debian's Chromium, as root.
    container: python:3.11-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The checkout belongs to the runner's user, so git in the container would refuse to read it.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
