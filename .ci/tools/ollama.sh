#!/usr/bin/env bash
# Installs Ollama into TOOLS_DIR/ollama. Its tests take their model from llama.sh. Needs micromamba.
set -euo pipefail

mkdir -p "${1:?usage: ollama.sh TOOLS_DIR}/ollama"
cd "$1/ollama"

if [ ! -x env/bin/ollama ]; then
    micromamba create --yes --quiet --prefix "$PWD/env" --channel conda-forge 'ollama=*=cpu*'
fi
