#!/usr/bin/env bash
# Installs the Claude Code and Codex that the heavy tests drive. Usage: agents.sh TOOLS_DIR
set -euo pipefail

packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4)
target="$1/agents"

[[ "$(cat "$target/installed" 2>/dev/null)" == "${packages[*]}" ]] && exit 0
mkdir -p "$target"
npm install --prefix "$target" --ignore-scripts --no-audit --no-fund --save-exact "${packages[@]}"
# Claude Code's own install script puts its native program in place.
npm rebuild --prefix "$target" @anthropic-ai/claude-code
echo "${packages[*]}" >"$target/installed"
