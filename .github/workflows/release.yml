# Builds wheels and programs for a tag, and drafts a release with them. This workflow has not been run yet.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup default 1.95
      - name: Build the program
        run: |
          cargo build --release --locked --package gnn-cli
          mkdir dist
          program=gnn
          [ "$RUNNER_OS" != Windows ] || program=gnn.exe
          tar -czf "dist/gnn-$RUNNER_OS-$RUNNER_ARCH.tar.gz" LICENSE -C target/release "$program"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out wheels --target-dir target-wheel
          manylinux: 2_28
          rust-toolchain: "1.95"
      - name: Train with the wheel
        run: |
          pip install wheels/*.whl
          cp wheels/*.whl dist
          cd "$RUNNER_TEMP"
          python -c 'import gnn; gnn.train("@shop", epochs=2).save("shop.gnn")'
          gnn recommend shop.gnn --history sku-0513
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
