version: 2
project_name: dbcli-mcp

before:
  hooks:
    - mkdir -p bin/completions
    - sh -c 'for shell in bash zsh fish powershell; do go run ./cmd/dbcli-mcp completion $shell > bin/completions/dbcli-mcp.$shell || exit 1; done'
    - mv bin/completions/dbcli-mcp.powershell bin/completions/dbcli-mcp.ps1

builds:
  - id: dbcli-mcp
    main: ./cmd/dbcli-mcp
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

# For the MCPB bundle only.
universal_binaries:
  - id: universal
    ids: [dbcli-mcp]

archives:
  - ids: [dbcli-mcp]
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/**/*.md
      - docs/*.md
      - docs/images/*
      - src: bin/completions/*
        dst: completions
        strip_parent: true

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: &description MCP server that lets AI IDEs read databases and never change them
    homepage: &homepage https://github.com/dbcli-mcp/dbcli-mcp
    maintainer: &authors The dbcli-mcp authors
    license: MIT
    section: database
    contents:
      - src: LICENSE
        dst: /usr/share/doc/dbcli-mcp/copyright
      - src: bin/completions/dbcli-mcp.bash
        dst: /usr/share/bash-completion/completions/dbcli-mcp
      - src: bin/completions/dbcli-mcp.fish
        dst: /usr/share/fish/vendor_completions.d/dbcli-mcp.fish
      - src: bin/completions/dbcli-mcp.zsh
        dst: /usr/share/zsh/vendor-completions/_dbcli-mcp
        packager: deb
      - src: bin/completions/dbcli-mcp.zsh
        dst: /usr/share/zsh/site-functions/_dbcli-mcp
        packager: rpm

# The cask and the winget manifest are always written to dist/. Each is pushed only
# if its token is set, and never for a pre-release.
homebrew_casks:
  - description: *description
    homepage: *homepage
    skip_upload: '{{ if isEnvSet "HOMEBREW_TAP_TOKEN" }}auto{{ else }}true{{ end }}'
    repository:
      owner: dbcli-mcp
      name: homebrew-tap
      token: "{{ .Env.HOMEBREW_TAP_TOKEN }}"
    completions:
      bash: completions/dbcli-mcp.bash
      zsh: completions/dbcli-mcp.zsh
      fish: completions/dbcli-mcp.fish
    # The binary is not notarized, so macOS would refuse to start it. GoReleaser's own
    # hooks write the postflight stanza, which Homebrew has deprecated.
    custom_block: |
      postflight_steps do
        on_macos do
          run "/usr/bin/xattr", args: ["-dr", "com.apple.quarantine", "{{ "{{staged_path}}" }}/dbcli-mcp"]
        end
      end

winget:
  - package_identifier: dbcli-mcp.dbcli-mcp
    publisher: dbcli-mcp
    author: *authors
    short_description: *description
    homepage: *homepage
    license: MIT
    skip_upload: '{{ if isEnvSet "WINGET_TOKEN" }}auto{{ else }}true{{ end }}'
    repository:
      owner: dbcli-mcp
      name: winget-pkgs
      branch: "dbcli-mcp-{{ .Version }}"
      token: "{{ .Env.WINGET_TOKEN }}"
      pull_request:
        enabled: true
        base: {owner: microsoft, name: winget-pkgs, branch: master}

release:
  github: {owner: dbcli-mcp, name: dbcli-mcp}
  prerelease: auto
