# A tag v<version> publishes the image, the chart, the plain manifests and the programs.
name: release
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
    uses: ./.github/workflows/ci.yaml

  build:
    needs: test
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build, and check that the tag is the program's version
        run: |
          docker build --tag driftgate .
          test "$(docker run --rm driftgate --version)" = "driftgate ${GITHUB_REF_NAME#v}"
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag driftgate "$image"
          docker push "$image"
      - name: Pack the program
        run: |
          docker cp "$(docker create driftgate):/usr/local/bin/driftgate" .
          tar -czf "driftgate-linux-$ARCH.tar.gz" driftgate LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: driftgate-linux-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$version" "$image:$version"-{amd64,arm64}

          sed -i "s|^  repository: driftgate$|  repository: $image|" manifests/chart/values.yaml
          scripts/render-manifests
          kubectl kustomize manifests >dist/driftgate.yaml
          helm package manifests/chart --destination dist
          helm push "dist/driftgate-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"

          (cd dist && sha256sum driftgate* >checksums.txt)
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
