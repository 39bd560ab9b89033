#!/usr/bin/env bash
# Installs Git LFS into TOOLS_DIR/git-lfs. Needs micromamba.
set -euo pipefail

mkdir -p "${1:?usage: git-lfs.sh TOOLS_DIR}"
prefix="$(cd "$1" && pwd)/git-lfs"

if [ ! -x "$prefix/bin/git-lfs" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'git-lfs>=3'
fi
"$prefix/bin/git-lfs" version
