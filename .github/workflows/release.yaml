name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write # for the draft release

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      # Set this variable of the repository, and the secrets REGISTRY_USER and REGISTRY_PASSWORD.
      IMAGE_REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: .ci/run --portable
      - uses: docker/setup-buildx-action@v3
      - name: Log in to the registry
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: docker login --username "$REGISTRY_USER" --password-stdin "${IMAGE_REPOSITORY%%/*}" <<<"$REGISTRY_PASSWORD"
      - name: Push the image
        run: make docker-push IMG="$IMAGE_REPOSITORY:$GITHUB_REF_NAME" VERSION="$GITHUB_REF_NAME"
      - name: Draft the release
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: make release SNAPSHOT=false
      - uses: actions/upload-artifact@v4
        with:
          name: krew-manifest
          path: dist/krew/sluice.yaml
