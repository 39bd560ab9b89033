#!/usr/bin/env bash
# Installs Go into TOOLS_DIR/go. Needs micromamba.
set -euo pipefail

prefix="${1:?usage: go.sh TOOLS_DIR}/go"
if [ ! -x "$prefix/bin/go" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge go-nocgo
fi
"$prefix/bin/go" version
