# Jobs that plan or propose a deploy, signed in with their own token.
# Extend .countersign-plan or .countersign-prepare, and set DEPLOY_SERVER and COUNTERSIGN_PROJECTS.
# docs/guides/pull-requests.md lists the other variables.

.countersign-plan:
  extends: .countersign
  variables:
    COUNTERSIGN_COMMAND: plan
  artifacts:
    expose_as: Countersign plan
    paths: [countersign-plan.md]

.countersign-prepare:
  extends: .countersign
  variables:
    COUNTERSIGN_COMMAND: prepare

.countersign:
  id_tokens:
    DEPLOY_ID_TOKEN:
      aud: $DEPLOY_SERVER
  artifacts:
    when: always
    reports:
      dotenv: countersign.env
  # An included file cannot bring another, so make generate copies countersign.sh to here.
  script:
    - |
      # Runs deployctl plan or prepare in a job of GitHub Actions or GitLab CI, signed in with the job's own token.
      # Its inputs are COUNTERSIGN_* variables, and each reaches deployctl as one argument, never as code.

      fail() {
        echo "countersign: $1" >&2
        exit "${2:-2}"
      }

      check_sha256() {
        sum=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1")
        wanted=$(printf %s "$COUNTERSIGN_SHA256" | tr A-F a-f)
        [ "${sum%% *}" = "$wanted" ] || fail "$2 has the SHA-256 ${sum%% *}, and not the one that was given"
      }

      find_deployctl() {
        deployctl=$(command -v deployctl) || fail "deployctl is not on the PATH, and no download URL was given"
        [ -z "${COUNTERSIGN_SHA256:-}" ] || check_sha256 "$deployctl" "the deployctl on the PATH"
      }

      download_deployctl() {
        [ -n "${COUNTERSIGN_DOWNLOAD_VERSION:-}" ] || fail "a download needs the version of deployctl"
        [ -n "${COUNTERSIGN_SHA256:-}" ] || fail "a download needs the SHA-256 of its archive, from SHA256SUMS"
        case $(uname -s)/$(uname -m) in
        Linux/x86_64) platform=linux_amd64 ;;
        Linux/aarch64 | Linux/arm64) platform=linux_arm64 ;;
        Darwin/x86_64) platform=darwin_amd64 ;;
        Darwin/arm64) platform=darwin_arm64 ;;
        *) fail "only Linux and macOS, on amd64 or arm64, can download deployctl: put it on the PATH" ;;
        esac
        archive=deployctl_${COUNTERSIGN_DOWNLOAD_VERSION}_$platform.tar.gz
        url=${COUNTERSIGN_DOWNLOAD_URL%/}/$archive
        case $url in
        https://* | http://*) ;;
        *) fail "the download URL must start with https:// or http://" ;;
        esac
        if command -v curl >/dev/null; then
          curl --fail --silent --show-error --location --globoff --retry 2 --output "$work/archive" "$url"
        else
          wget -q -O "$work/archive" "$url"
        fi || fail "cannot download $archive"
        check_sha256 "$work/archive" "$archive"
        tar -xzf "$work/archive" -C "$work" deployctl
        deployctl=$work/deployctl
      }

      # need_token exits as deployctl does when nobody is signed in.
      need_token() {
        [ -z "${DEPLOY_ID_TOKEN:-}${ACTIONS_ID_TOKEN_REQUEST_URL:-}" ] || return 0
        [ -z "${GITHUB_OUTPUT:-}" ] || fail "this job has no token. Give it permissions: {id-token: write}" 4
        fail "this job has no token. Give it id_tokens: {DEPLOY_ID_TOKEN: {aud: \"$DEPLOY_SERVER\"}}" 4
      }

      # without_cr prints an input of several lines, which may end in CRLF.
      without_cr() {
        printf '%s\n' "$1" | sed "s/$(printf '\r')\$//"
      }

      # choose_ref takes the job's own ref, unless it is told where the release comes from.
      choose_ref() {
        ref=${COUNTERSIGN_REF:-}
        [ -z "$ref${COUNTERSIGN_FROM:-}" ] || return 0
        if [ -n "${COUNTERSIGN_PULL_REQUEST:-}" ]; then
          ref=refs/pull/$COUNTERSIGN_PULL_REQUEST/head
        elif [ -n "${CI_MERGE_REQUEST_IID:-}" ]; then
          ref=refs/merge-requests/$CI_MERGE_REQUEST_IID/head
        else
          ref=${GITHUB_SHA:-${CI_COMMIT_SHA:-}}
          return 0
        fi
        [ "$COUNTERSIGN_COMMAND" = plan ] || fail "prepare does not take a pull request's commit unless it is given as the ref"
      }

      # ctl runs the command, with the flags that plan and prepare share before those that it is given.
      ctl() {
        while IFS= read -r var; do
          [ -z "$var" ] || set -- "--var=$var" "$@"
        done <"$work/vars"
        "$deployctl" "$COUNTERSIGN_COMMAND" ${ref:+"--ref=$ref"} ${version:+"--version=$version"} \
          ${COUNTERSIGN_FROM:+"--from=$COUNTERSIGN_FROM"} ${COUNTERSIGN_ORG:+"--org=$COUNTERSIGN_ORG"} \
          ${COUNTERSIGN_CA_FILE:+"--ca-file=$COUNTERSIGN_CA_FILE"} "$@"
      }

      output() {
        printf 'COUNTERSIGN_%s=%s\n' "$1" "$2" >>"${GITHUB_OUTPUT:-countersign.env}"
      }

      # plan goes on after a failure, so that every project has its section.
      plan() {
        markdown=countersign-plan.md
        [ -z "${GITHUB_OUTPUT:-}" ] || markdown=$(mktemp "${RUNNER_TEMP:-/tmp}/countersign-plan.XXXXXX")
        : >"$markdown"
        for project in $(printf %s "$COUNTERSIGN_PROJECTS" | tr , ' '); do
          case $project in
          *@*) version=${project#*@} ;;
          *) version=${COUNTERSIGN_VERSION:-} ;;
          esac
          ctl --output=markdown -- "${project%%@*}" >>"$markdown" || status=$?
          echo >>"$markdown"
        done
        cat "$markdown"
        [ -z "${GITHUB_STEP_SUMMARY:-}" ] || cat "$markdown" >>"$GITHUB_STEP_SUMMARY"
        output MARKDOWN "$markdown"
        output URL "$(sed -n 's/^\[[A-Za-z ]*\](\([^)]*\)).*/\1/p' "$markdown" | sed -n 1p)"
      }

      # field reads a field at the top level of deployctl's JSON, which has a line for each.
      field() {
        sed -n 's/^  "'"$1"'": "\([a-z0-9:-]*\)",\{0,1\}$/\1/p' "$work/result"
      }

      # prepare keeps the proposal out of the job's log, since it has diffs and vars.
      prepare() {
        version=${COUNTERSIGN_VERSION:-}
        set -- --output=json ${COUNTERSIGN_MESSAGE:+"--message=$COUNTERSIGN_MESSAGE"} \
          ${COUNTERSIGN_TICKET:+"--ticket=$COUNTERSIGN_TICKET"}
        [ -z "${COUNTERSIGN_WAIT:-}" ] || set -- "$@" --wait "--timeout=$COUNTERSIGN_WAIT"
        # shellcheck disable=SC2086 # each word is a stage, and set -f keeps it from being a pattern
        ctl "$@" -- $COUNTERSIGN_PROJECTS >"$work/result" || status=$?
        id=$(field id)
        case $id in
        "") return 0 ;;
        tr-*) url=${DEPLOY_SERVER%/}/trains/$id ;;
        *) url=${DEPLOY_SERVER%/}/proposals/$id ;;
        esac
        output ID "$id"
        output DIGEST "$(field digest)"
        output URL "$url"
        echo "Proposed $id: $url"
      }

      (
        set -efu
        [ -n "${DEPLOY_SERVER:-}" ] || fail "no server was given"
        COUNTERSIGN_PROJECTS=$(without_cr "${COUNTERSIGN_PROJECTS:-}")
        [ -n "$(printf %s "$COUNTERSIGN_PROJECTS" | tr -d ', \t\n')" ] || fail "no project was given"
        case ${COUNTERSIGN_COMMAND:-} in
        plan | prepare) ;;
        *) fail "the command must be plan or prepare" ;;
        esac
        [ -n "${GITHUB_OUTPUT:-}" ] || : >countersign.env
        choose_ref
        need_token
        work=$(mktemp -d "${RUNNER_TEMP:-${TMPDIR:-/tmp}}/countersign.XXXXXX")
        trap 'rm -rf "$work"' EXIT
        if [ -n "${COUNTERSIGN_DOWNLOAD_URL:-}" ]; then download_deployctl; else find_deployctl; fi
        without_cr "${COUNTERSIGN_VARS:-}" >"$work/vars"
        # A runner may have someone's token, which deployctl would prefer to the job's.
        unset DEPLOY_TOKEN DEPLOY_CONTEXT
        export DEPLOY_CONFIG="$work/none.yaml"
        status=0
        if [ "$COUNTERSIGN_COMMAND" = plan ]; then plan; else prepare; fi
        exit "$status"
      )
