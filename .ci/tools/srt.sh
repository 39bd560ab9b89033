#!/usr/bin/env bash
# Installs Sandbox Runtime, and the programs that it needs on Linux. Usage: srt.sh TOOLS_DIR
set -euo pipefail

package=@anthropic-ai/sandbox-runtime@0.0.78
target="$1/srt"

if ! command -v socat >/dev/null || ! command -v rg >/dev/null; then
    as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq socat ripgrep
fi
[[ "$(cat "$target/installed" 2>/dev/null)" == "$package" ]] && exit 0
mkdir -p "$target"
npm install --prefix "$target" --ignore-scripts --no-audit --no-fund --save-exact "$package"
echo "$package" >"$target/installed"
