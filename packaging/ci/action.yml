name: Countersign
description: "Plan or propose a deploy, signed in with the job's own token. The job needs the permission id-token: write."

inputs:
  command:
    description: plan or prepare.
    required: true
  server:
    description: The server's URL, exactly as its --url has it.
    required: true
  projects:
    description: A project, or several as deployctl prepare takes them, such as "db api,worker web".
    required: true
  ref:
    description: A branch, tag or commit. By default the job's commit or, for a plan, the head of its pull request.
  version:
    description: Your name for the build, such as 1.4.2.
  from:
    description: The project to promote from, in place of a ref. For prepare, it can be a train.
  vars:
    description: Vars to set, with one NAME=VALUE on each line.
  message:
    description: Why, for approvers and auditors. Only for prepare.
  ticket:
    description: The link to the change's ticket, or its number. Only for prepare.
  wait:
    description: How long prepare waits for the approval and the rollout, such as 30m. By default it does not wait.
  org:
    description: The org, if it is not "default".
  ca-file:
    description: The PEM file of the authority that signed the server's certificate.
  download-url:
    description: The URL of the folder that has deployctl's archives. Without it, deployctl must be on the PATH.
  download-version:
    description: The VERSION in deployctl_VERSION_linux_amd64.tar.gz.
  sha256:
    description: The SHA-256 of that archive, which a download needs. With no download, that of the deployctl on the PATH.

outputs:
  id:
    description: The ID of the proposal or the train. Only from prepare.
    value: ${{ steps.deployctl.outputs.COUNTERSIGN_ID }}
  digest:
    description: The digest to approve. Only from prepare.
    value: ${{ steps.deployctl.outputs.COUNTERSIGN_DIGEST }}
  url:
    description: The console's page of the proposal, the train, or the first project's plan.
    value: ${{ steps.deployctl.outputs.COUNTERSIGN_URL }}
  markdown:
    description: The path of a file with the plan's Markdown. Only from plan.
    value: ${{ steps.deployctl.outputs.COUNTERSIGN_MARKDOWN }}

runs:
  using: composite
  steps:
    - id: deployctl
      shell: bash
      run: sh "$GITHUB_ACTION_PATH/countersign.sh"
      env:
        DEPLOY_SERVER: ${{ inputs.server }}
        COUNTERSIGN_COMMAND: ${{ inputs.command }}
        COUNTERSIGN_PROJECTS: ${{ inputs.projects }}
        COUNTERSIGN_REF: ${{ inputs.ref }}
        COUNTERSIGN_VERSION: ${{ inputs.version }}
        COUNTERSIGN_FROM: ${{ inputs.from }}
        COUNTERSIGN_VARS: ${{ inputs.vars }}
        COUNTERSIGN_MESSAGE: ${{ inputs.message }}
        COUNTERSIGN_TICKET: ${{ inputs.ticket }}
        COUNTERSIGN_WAIT: ${{ inputs.wait }}
        COUNTERSIGN_ORG: ${{ inputs.org }}
        COUNTERSIGN_CA_FILE: ${{ inputs.ca-file }}
        COUNTERSIGN_DOWNLOAD_URL: ${{ inputs.download-url }}
        COUNTERSIGN_DOWNLOAD_VERSION: ${{ inputs.download-version }}
        COUNTERSIGN_SHA256: ${{ inputs.sha256 }}
        COUNTERSIGN_PULL_REQUEST: ${{ github.event.pull_request.number }}
