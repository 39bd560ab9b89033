#!/usr/bin/env bash
# Installs Gitea into TOOLS_DIR/gitea. Needs micromamba.
set -euo pipefail

mkdir -p "${1:?usage: gitea.sh TOOLS_DIR}"
prefix="$(cd "$1" && pwd)/gitea"

if [ ! -x "$prefix/bin/gitea" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'gitea>=1.25'
fi
"$prefix/bin/gitea" --version
