#!/bin/sh
# A plugin that keeps a line in a file. It takes path and line, and needs jq.
set -eu

request=$(cat)
answer() { jq --null-input --arg "$1" "$2" '{protocol: 1} + $ARGS.named'; exit; }
input() { printf %s "$request" | jq --exit-status --raw-output ".with.$1 | strings"; }

path=$(input path) && line=$(input line) || answer error "with needs path and line, as text"

if grep --quiet --no-messages --line-regexp --fixed-strings -- "$line" "$path"; then
	answer change ""
elif [ "$1" = check ]; then
	answer change "add the line to $path"
fi
# A last line with no newline must not run into ours.
[ -z "$(tail -c 1 -- "$path" 2>/dev/null)" ] || echo >>"$path"
printf '%s\n' "$line" >>"$path"
answer change ""
