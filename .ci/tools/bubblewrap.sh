#!/usr/bin/env bash
# Installs bubblewrap, which the sandbox's heavy tests find on the system's PATH.
set -euo pipefail

if ! command -v bwrap >/dev/null; then
    as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq bubblewrap
fi
bwrap --version
