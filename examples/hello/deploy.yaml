# An app that needs neither root nor Docker. Relative paths start at the app's folder on the node.
vars:
  audience: world

tasks:
  - id: site
    directory: {path: site}
  - id: page
    file: {path: site/index.html, template: index.html}
  - id: greet
    command:
      run: echo "Hello, ${{ vars.audience }}, from ${{ node.name }}"

stop:
  - id: take-down
    file: {path: site/index.html, absent: true}
