#!/usr/bin/env bash
# Installs Pandoc and Typst into TOOLS_DIR/typesetting, and Debian's epubcheck. Needs micromamba.
set -euo pipefail

mkdir -p "${1:?usage: typesetting.sh TOOLS_DIR}"
prefix="$(cd "$1" && pwd)/typesetting"

if [ ! -x "$prefix/bin/pandoc" ] || [ ! -x "$prefix/bin/typst" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'pandoc>=3.9' 'typst>=0.15'
fi
if ! command -v epubcheck >/dev/null; then
    as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends epubcheck default-jre-headless
fi
"$prefix/bin/pandoc" --version
"$prefix/bin/typst" --version
