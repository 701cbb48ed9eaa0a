# Runs on a node with --require-sandbox. The command sees the system's programs and the app's folder, and has no network.
tasks:
  - id: report
    command:
      run: |
        mkdir -p out
        echo "made on ${{ node.name }} from ${{ app.commit }}" > out/report.txt
        touch /usr/report.txt 2>/dev/null || echo "the rest of the host is out of reach"
      sandbox: true
