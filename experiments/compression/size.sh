#!/bin/sh
# Print the size of hptune's own source once xz has compressed it with the given options.
set -eu
packed=$(mktemp)
trap 'rm -f "$packed"' EXIT
cat "$(dirname "$0")"/../../hptune/*/*.py | xz "$@" >"$packed"
wc -c <"$packed"
