name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the release notes list the commits since the last tag
          persist-credentials: false
      - name: Check that the manifests have the tag's version
        run: |
          jq -se --arg tag "$GITHUB_REF_NAME" 'all("v" + .version == $tag)' server.json plugins/dbcli/.*-plugin/plugin.json
          grep -F "/download/$GITHUB_REF_NAME/" server.json
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false # nothing that another run built goes into a release
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          HOMEBREW_TAP_TOKEN: ${{ secrets.HOMEBREW_TAP_TOKEN }}
          WINGET_TOKEN: ${{ secrets.WINGET_TOKEN }}
      - name: Add the MCPB bundle and the plugin
        run: |
          packaging/build-bundles
          gh release upload "$GITHUB_REF_NAME" dist/dbcli-mcp.mcpb dist/dbcli-plugin.zip dist/server.json
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}

  image:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      IMAGE: ${{ vars.CONTAINER_IMAGE || 'dbcli-mcp' }}:${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the image, and check that it finds its clients
        run: |
          docker build -f packaging/Dockerfile --build-arg "VERSION=${GITHUB_REF_NAME#v}" -t "$IMAGE" .
          docker run --rm "$IMAGE" query --demo 'SELECT count(*) FROM users'
          docker run --rm --entrypoint sh "$IMAGE" -c 'psql --version && mariadb --version && sqlcmd --version'
      - name: Push the image
        if: vars.CONTAINER_IMAGE != ''
        run: |
          printf %s "$TOKEN" | docker login "${IMAGE%%/*}" --username "$USERNAME" --password-stdin
          docker push "$IMAGE"
        env:
          USERNAME: ${{ vars.CONTAINER_USERNAME }}
          TOKEN: ${{ secrets.CONTAINER_TOKEN }}
