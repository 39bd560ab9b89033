#!/usr/bin/env bash
# Installs Debian's Firefox, which a heavy test of the page finds on the system's PATH.
set -euo pipefail

if ! command -v firefox-esr >/dev/null; then
    as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends firefox-esr fonts-dejavu-core
fi
firefox-esr --version
