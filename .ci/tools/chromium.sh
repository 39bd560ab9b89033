#!/usr/bin/env bash
# Installs Debian's Chromium, which the page's heavy tests find on the system's PATH.
set -euo pipefail

if ! command -v chromium >/dev/null; then
    as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
fi
chromium --version
