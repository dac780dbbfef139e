name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # .ci/run installs its tools from Debian's packages.
    container: rust:1.95-trixie
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  dependencies:
    runs-on: ubuntu-24.04
    container: rust:1.95-trixie
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: cargo install --locked cargo-deny@0.19.0
      - run: cargo deny --locked check --config .ci/deny.toml
