# Two kinds of task of our own. Build the second one first, and commit what that makes:
#   CGO_ENABLED=0 go build -o bin/json-key-$(go env GOARCH) ./json-key
vars:
  port: 8080

tasks:
  - id: motd
    plugin: {source: line.sh}
    with: {path: motd, line: "This is ${{ node.name }}."}
  - id: port
    plugin: {source: "bin/json-key-${{ facts.arch }}"}
    with: {path: settings.json, key: port, value: "${{ vars.port }}"}
