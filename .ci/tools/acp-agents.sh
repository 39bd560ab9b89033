#!/usr/bin/env bash
# Installs the programs that the heavy tests drive over the Agent Client Protocol. Usage: acp-agents.sh TOOLS_DIR
set -euo pipefail

packages=(opencode-ai@1.19.5 @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4 @github/copilot@1.0.102)
target="${1:?usage: acp-agents.sh TOOLS_DIR}/acp-agents"

[[ "$(cat "$target/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
mkdir -p "$target"
npm install --prefix "$target" --ignore-scripts --no-audit --no-fund --save-exact "${packages[@]}"
# OpenCode's own install script puts its native program in place.
npm rebuild --prefix "$target" opencode-ai
echo "${packages[*]}" >"$target/installed"
