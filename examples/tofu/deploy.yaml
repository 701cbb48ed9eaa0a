# Prepare it with --any. The job that you approve makes a plan, which is then proposed by itself.
vars:
  greeting: hello
  # If this needs a password, make it a secret.
  state: postgres://tofu@localhost/tofu?sslmode=disable

tasks:
  - id: infra
    tofu:
      vars: {greeting: "${{ vars.greeting }}"}
      env: {PG_CONN_STR: "${{ vars.state }}"}
  # What follows the tofu task runs only once a plan has been applied.
  - id: tell
    command: {run: echo the plan is applied}
