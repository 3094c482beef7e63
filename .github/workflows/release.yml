name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    # actionlint refuses the newer spelling that zizmor prefers. Both mean the file at this commit.
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository]

  build:
    needs: test
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {os: macos-latest, target: aarch64-apple-darwin}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
          - {os: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: .ci/use-pinned-rust --target "$TARGET"
      - run: pipx install maturin==1.17.0
      - run: .ci/package "$TARGET" "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: ${{ matrix.target }}
          path: dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      attestations: write # These two sign and store the build attestations.
      id-token: write
      contents: write # This one makes the release.
    steps:
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          merge-multiple: true
      - run: sha256sum gcap* > SHA256SUMS
      # A private repository cannot attest without Enterprise Cloud, so its releases go without.
      - id: attest
        if: ${{ !github.event.repository.private }}
        uses: actions/attest-build-provenance@977bb373ede98d70efdf65b84cb5f73e068dcc2a # v3.0.0
        with:
          subject-checksums: SHA256SUMS
      - run: |
          files=(gcap* SHA256SUMS)
          if [ -n "$BUNDLE" ]; then
            cp "$BUNDLE" attestations.sigstore.json
            files+=(attestations.sigstore.json)
          fi
          gh release create "$GITHUB_REF_NAME" "${files[@]}" --generate-notes
        env:
          BUNDLE: ${{ steps.attest.outputs.bundle-path }}
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
