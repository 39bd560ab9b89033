#!/usr/bin/env bash
# Installs axe-core, which checks the page's accessibility in the heavy tests. Usage: axe.sh TOOLS_DIR
set -euo pipefail

package=axe-core@4.14.1
target="${1:?usage: axe.sh TOOLS_DIR}/axe"

[[ "$(cat "$target/installed" 2>/dev/null)" == "$package" ]] && exit 0
mkdir -p "$target"
npm install --prefix "$target" --ignore-scripts --no-audit --no-fund --save-exact "$package"
echo "$package" >"$target/installed"
