# The extension module gramian._core. Under pip it is installed into the wheel. In an ordinary build it
# lands in python/gramian beside links to the pure layer, so PYTHONPATH=build/python imports the package.
# Either way nanobind writes its type stub, _core.pyi, beside it.

find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
gramian_require("${Python_FOUND}" "Python 3.11 or later, with its headers" python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "gramian's Python module needs nanobind, which was not found. Install it with\n"
                      "  ${Python_EXECUTABLE} -m pip install nanobind\n")
endif()

# nanobind has the stable ABI from Python 3.12 on. pip strips the module on installing.
nanobind_add_module(gramian_python STABLE_ABI NB_SUPPRESS_WARNINGS NOSTRIP)
gramian_add_folders(gramian_python python ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(gramian_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gramian_python PRIVATE gramian_objects)
target_link_options(gramian_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/module.map)
set_target_properties(gramian_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  install(TARGETS gramian_python LIBRARY DESTINATION gramian)
  nanobind_add_stub(gramian_stub INSTALL_TIME MODULE _core PYTHON_PATH gramian OUTPUT gramian/_core.pyi)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/gramian)
set_target_properties(gramian_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
nanobind_add_stub(gramian_stub MODULE _core PYTHON_PATH ${package} OUTPUT ${package}/_core.pyi DEPENDS gramian_python)
file(MAKE_DIRECTORY ${package})
file(GLOB earlier ${package}/*)
foreach(path ${earlier})
  if(NOT EXISTS ${path})  # a link to a source that is gone
    file(REMOVE ${path})
  endif()
endforeach()
file(GLOB pure_layer CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gramian gramian/*)
list(REMOVE_ITEM pure_layer __pycache__)
foreach(name ${pure_layer})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gramian/${name} ${package}/${name} SYMBOLIC)
endforeach()
