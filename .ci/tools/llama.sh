#!/usr/bin/env bash
# Installs llama.cpp and a very small real model into TOOLS_DIR/llama. Needs micromamba and uv.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:?usage: llama.sh TOOLS_DIR}/llama"
cd "$1/llama"

if [ ! -x env/bin/llama-server ]; then
    micromamba create --yes --quiet --prefix "$PWD/env" --channel conda-forge 'llama.cpp=*=cpu*'
fi
if [ ! -f model.gguf ]; then
    uv run --quiet --no-project --with gguf,huggingface_hub,numpy,safetensors \
        python "$root/tests/support/llama/convert.py" HuggingFaceTB/SmolLM2-135M-Instruct model.partial
    mv model.partial model.gguf
fi
