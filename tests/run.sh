#!/bin/bash
# Installs what is missing, builds, and runs the C++, command-line and Python tests with the quick linters.
#
#   tests/run.sh             that
#   tests/run.sh all         also the slow tests, clang-tidy, the sanitizers and the installed package, as CI does
#   tests/run.sh STAGE ...   some of: build cpp python slow style tidy sanitize package peers
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=$(nproc)
export GRAMIAN_SHARED=${GRAMIAN_SHARED:-$PWD/../shared}
export OMP_WAIT_POLICY=passive  # tests run side by side, so idle threads must not spin

stage_build() {
  .ci/install build test
  [ -x .venv/bin/pip ] || /usr/bin/python3 -m venv .venv
  .venv/bin/pip install -q --no-compile -r tests/requirements.txt
  cmake --preset release --log-level=WARNING -DGRAMIAN_BUILD_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python" \
    -DGRAMIAN_SHARED="$GRAMIAN_SHARED"
  cmake --build --preset release -j "$jobs" -- --quiet
}

stage_cpp() {
  ctest --test-dir build -j "$jobs" --output-on-failure
  grep -h '^SKIPPED' build/Testing/Temporary/LastTest.log || true
}

run_pytest() {
  GRAMIAN_CLI=$PWD/build/bin/gramian PYTHONPATH=$PWD/build/python .venv/bin/pytest -q -n "$jobs" "$@"
}

stage_python() { run_pytest --dist loadfile -m "not slow"; }

stage_slow() { run_pytest -m slow; }

stage_style() {
  find include kernels src tests examples -name '*.[ch]pp' -print0 | xargs -0 clang-format --dry-run -Werror
  .venv/bin/ruff format --check -q
  .venv/bin/ruff check -q
  .venv/bin/mypy
}

stage_tidy() {
  .ci/install check
  .venv/bin/python .ci/tidy.py build
}

stage_sanitize() {
  .ci/install check
  # About ten times slower, so without the real data sets.
  cmake --preset sanitize --log-level=WARNING -DGRAMIAN_SHARED=absent
  cmake --build --preset sanitize -j "$jobs" -- --quiet
  local -x LSAN_OPTIONS=suppressions=$PWD/.ci/leaks.supp:print_suppressions=0
  # The seeded properties take the same paths as the other tests, many times over.
  ctest --test-dir build-sanitize -j "$jobs" --output-on-failure --exclude-regex harmless
  # Clang's OpenMP writes a file as it starts, and dies under the size limit of one test.
  GRAMIAN_SHARED=absent GRAMIAN_CLI=$PWD/build-sanitize/bin/gramian .venv/bin/pytest -q -n "$jobs" -rf tests/cli \
    -k "not no_room_to_write"
}

stage_package() {
  .ci/install check
  tests/packaging/cmake.sh install deb
}

# The benchmarks whose peers are too large to install for every run of the tests.
stage_peers() {
  .venv/bin/pip install -q catboost lightgbm
  for name in intervals claims classes; do
    PYTHONPATH=$PWD/build/python .venv/bin/python "examples/benchmarks/$name.py" --small --data "$GRAMIAN_SHARED/data"
  done
  PYTHONPATH=$PWD/build/python .venv/bin/python examples/benchmarks/dependent.py --small \
    --only groups-shared forecasts-shared plant cost --data "$GRAMIAN_SHARED/data"
  PYTHONPATH=$PWD/build/python .venv/bin/python examples/benchmarks/large.py --small --only sizes exact
  PYTHONPATH=$PWD/build/python .venv/bin/python examples/benchmarks/tables.py --small --only suite clean gaps large \
    --data "$GRAMIAN_SHARED/data"
}

# clang-tidy runs beside the other two, on the core that they often leave idle.
stage_checks() {
  .ci/install check
  stage_tidy &
  local tidy=$!
  stage_package
  stage_sanitize
  wait "$tidy"
}

case ${1:-} in
  "") set -- build style cpp python ;;
  all) set -- build style checks cpp python slow peers ;;
esac
for stage in "$@"; do
  echo "== $stage (at $SECONDS s)"
  "stage_$stage"
done
