#!/bin/bash
# Installs what is missing, builds the library and the command, and compares robust and classical fits.
set -euo pipefail
cd "$(dirname "$0")/.."
.ci/install build
cmake --preset release --log-level=WARNING
cmake --build --preset release -j "$(nproc)" --target gramian_cli heavy_tails
echo
build/bin/heavy_tails
echo
echo "The command is $PWD/build/bin/gramian; try it with --help."
