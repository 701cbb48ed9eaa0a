#cloud-config
# Makes a new Debian or Ubuntu machine a node. Put in where you keep the package, its SHA-256, and a pool token.
# Whatever runs on the machine can read its user data, so give the token a short life and few uses.
write_files:
  - path: /run/countersign/join.env
    permissions: "0600"
    content: |
      PACKAGE=https://packages.example.com/countersign-agent_amd64.deb
      SHA256=FROM_SHA256SUMS
      TOKEN=FROM_POOL_TOKEN_CREATE
runcmd:
  - |
    set -e
    . /run/countersign/join.env
    /usr/lib/apt/apt-helper download-file "$PACKAGE" /tmp/countersign-agent.deb "SHA256:$SHA256"
    # A new machine's own updates may keep apt's locks for minutes.
    until apt-get install -y /tmp/countersign-agent.deb; do [ $((tries += 1)) -lt 60 ]; sleep 10; done
    echo "$TOKEN" | node-agent join
    rm /run/countersign/join.env /tmp/countersign-agent.deb
