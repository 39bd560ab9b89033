#!/usr/bin/env bash
# Installs actionlint, and the shellcheck that it calls, into TOOLS_DIR/actionlint. Needs micromamba.
set -euo pipefail

prefix="${1:?usage: actionlint.sh TOOLS_DIR}/actionlint"
if [ ! -x "$prefix/bin/actionlint" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge actionlint shellcheck
fi
"$prefix/bin/actionlint" -version
