# Finds what the library needs, or stops with the command that installs it.

function(gramian_require found what package)
  if(NOT found)
    message(FATAL_ERROR "gramian needs ${what}, which was not found. On Debian or Ubuntu, install it with\n"
                        "  sudo apt-get install ${package}\n"
                        "or install all that the library needs with\n"
                        "  sudo apt-get install g++ libeigen3-dev libopenblas-openmp-dev libspectra-dev "
                        "libhwy-dev libfmt-dev nlohmann-json3-dev zlib1g-dev libutf8proc-dev\n")
  endif()
endfunction()

# Asking for 3.4 would turn Eigen 5 away.
find_package(Eigen3 NO_MODULE QUIET GLOBAL)
if(Eigen3_VERSION VERSION_LESS 3.4)
  set(Eigen3_FOUND FALSE)
endif()
gramian_require("${Eigen3_FOUND}" "Eigen 3.4 or later" libeigen3-dev)
find_package(OpenMP QUIET COMPONENTS CXX)
gramian_require("${OpenMP_CXX_FOUND}" "OpenMP" libomp-dev)
find_package(hwy 1.0 CONFIG QUIET)
gramian_require("${hwy_FOUND}" "Highway" libhwy-dev)
find_package(fmt 9 CONFIG QUIET)
gramian_require("${fmt_FOUND}" "fmt" libfmt-dev)
find_package(nlohmann_json 3.11 CONFIG QUIET)
gramian_require("${nlohmann_json_FOUND}" "nlohmann-json" nlohmann-json3-dev)
find_package(ZLIB QUIET GLOBAL)
gramian_require("${ZLIB_FOUND}" "zlib" zlib1g-dev)
find_library(GRAMIAN_UTF8PROC utf8proc)
find_path(GRAMIAN_UTF8PROC_INCLUDE utf8proc.h)
gramian_require("${GRAMIAN_UTF8PROC}" "utf8proc" libutf8proc-dev)
find_path(GRAMIAN_SPECTRA_INCLUDE Spectra/SymEigsSolver.h)
gramian_require("${GRAMIAN_SPECTRA_INCLUDE}" "Spectra" libspectra-dev)

# The OpenMP build of OpenBLAS runs serially inside our parallel loops; the pthread build fights them.
find_library(GRAMIAN_OPENBLAS NAMES openblaso openblas PATH_SUFFIXES openblas-openmp)
gramian_require("${GRAMIAN_OPENBLAS}" "OpenBLAS built with OpenMP" libopenblas-openmp-dev)
find_path(GRAMIAN_OPENBLAS_INCLUDE openblas_config.h PATH_SUFFIXES openblas-openmp openblas)
gramian_require("${GRAMIAN_OPENBLAS_INCLUDE}" "the OpenBLAS headers" libopenblas-openmp-dev)
