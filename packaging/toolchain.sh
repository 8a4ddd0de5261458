# Sourced by the scripts that build with conda-forge's compilers. They need micromamba.

# use_toolchain PREFIX PACKAGE... installs the packages beside the build's other needs, and points CMake at them.
use_toolchain() {
  local prefix=$1
  shift
  command -v micromamba >/dev/null || { echo "micromamba was not found; see https://mamba.readthedocs.io" >&2 && exit 1; }
  [ -d "$prefix" ] || micromamba create -y -p "$prefix" -c conda-forge cli11 cmake fmt libutf8proc ninja nlohmann_json zlib "$@" >/dev/null

  # conda-forge has neither Spectra, which is all headers, nor libcsv, whose Debian build needs only glibc 2.2.
  "$(dirname "${BASH_SOURCE[0]}")/../.ci/install" build
  cp -rp /usr/include/Spectra /usr/include/csv.h "$prefix/include"
  cp -a /usr/lib/x86_64-linux-gnu/libcsv.so* "$prefix/lib"

  export CXX=$prefix/bin/x86_64-conda-linux-gnu-g++ CMAKE_PREFIX_PATH=$prefix CMAKE_GENERATOR=Ninja
  export CXXFLAGS="-isystem $prefix/include" LDFLAGS="-L$prefix/lib -Wl,-rpath-link,$prefix/lib"
  # Without this, CMake would also find the system's libraries, which are for its newer glibc.
  toolchain_options=(-DCMAKE_IGNORE_PREFIX_PATH=/usr\;/ -DGRAMIAN_MPI=OFF -DCMAKE_CXX_SCAN_FOR_MODULES=OFF
                     -DCMAKE_CXX_FLAGS_RELEASE=-O2\ -DNDEBUG)
  PATH=$prefix/bin:$PATH
}
