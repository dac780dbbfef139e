name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  binary:
    needs: ci
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Ubuntu 22.04 with a C compiler, so that the binaries need no more than its glibc 2.35.
    container: buildpack-deps:jammy
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install Rust
        shell: bash
        run: |
          curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs |
            sh -s -- -y --profile minimal --default-toolchain 1.95
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - run: cargo build --release --locked
      - name: Check that the binary has the tag's version, and searches
        run: |
          test "$(target/release/thrice --version)" = "thrice ${GITHUB_REF_NAME#v}"
          target/release/thrice bench
      - name: Pack it
        run: |
          name="thrice-$GITHUB_REF_NAME-$(uname -m)-linux"
          mkdir "$name"
          cp target/release/thrice LICENSE README.md config/default.toml "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: thrice-*.tar.gz
          if-no-files-found: error

  image:
    needs: binary
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, architecture: amd64}
          - {runner: ubuntu-24.04-arm, architecture: arm64}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Build, try and push the image for this architecture
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
          GH_TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCHITECTURE"
          source="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          docker build --label "org.opencontainers.image.source=$source" --tag "$image" .
          docker run --rm "$image" bench
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"

  publish:
    needs: image
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - name: Give the two images one name
        run: |
          name="ghcr.io/${GITHUB_REPOSITORY,,}"
          image="$name:${GITHUB_REF_NAME#v}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image" --tag "$name:latest" \
            "$image-amd64" "$image-arm64"
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish the binaries
        run: |
          sha256sum thrice-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" thrice-*.tar.gz SHA256SUMS \
            --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
