#!/bin/bash
# Builds and runs the main example in a project outside the checkout, with GCC and with Clang.
#
#   tests/packaging/cmake.sh [install] [deb] [fetch]
#
# install and deb use the build in $BUILD (default: build). fetch compiles the last commit anew, twice.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=${BUILD:-build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r tests/packaging/consumer "$work/"
cp examples/heavy_tails.cpp "$work/consumer/"

consume_with() {
  local folder=$work/$route-$1
  cmake -S "$work/consumer" -B "$folder" -G Ninja -DCMAKE_CXX_COMPILER="$1" "${@:2}" >"$folder.log"
  cmake --build "$folder" -j "$(nproc)" >>"$folder.log" || { cat "$folder.log"; return 1; }
  OMP_NUM_THREADS=1 "$folder/heavy_tails" >/dev/null
  echo "$route, $1: built and ran"
}

consume() {
  consume_with g++ "$@" &
  local first=$!
  consume_with clang++ "$@"
  wait "$first"
}

route_install() {
  cmake --install "$build" --prefix "$work/prefix" >/dev/null
  "$work/prefix/bin/gramian" --version
  consume -DCMAKE_PREFIX_PATH="$work/prefix"
}

route_deb() {
  cpack --config "$build/CPackConfig.cmake" -B "$work/package" >/dev/null
  dpkg-deb --field "$work"/package/*.deb Depends
  dpkg-deb --extract "$work"/package/*.deb "$work/root"
  "$work/root/usr/bin/gramian" --version
  consume -DCMAKE_PREFIX_PATH="$work/root/usr"
}

route_fetch() {
  consume -DGRAMIAN_URL="file://$PWD" -DGRAMIAN_TAG="$(git rev-parse HEAD)"
}

[ $# -gt 0 ] || set -- install deb fetch
for route in "$@"; do "route_$route"; done
