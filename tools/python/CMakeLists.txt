if(TENON_PYTHON)
  set(Python_EXECUTABLE "${TENON_PYTHON}")
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

# The interpreter provides its own symbols.
add_link_options(LINKER:-z,undefs)
nanobind_add_module(tenon_python NB_SUPPRESS_WARNINGS Findings.cpp Module.cpp Tensors.cpp)
target_link_libraries(tenon_python PRIVATE tenon_findings)
add_dependencies(tenon_python tenon)

# In the build tree, python/tenon has the shape of the installed package.
set(package "${PROJECT_BINARY_DIR}/python/tenon")
set_target_properties(tenon_python PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY "${package}"
  INSTALL_RPATH "$ORIGIN/lib"
  BUILD_WITH_INSTALL_RPATH ON)
file(MAKE_DIRECTORY "${package}")
file(GLOB parts CONFIGURE_DEPENDS tenon/*.py tenon/*.pyi tenon/py.typed tenon/pytorch)
foreach(part IN LISTS parts ITEMS "${PROJECT_BINARY_DIR}/bin" "${PROJECT_BINARY_DIR}/lib")
  cmake_path(GET part FILENAME name)
  file(CREATE_LINK "${part}" "${package}/${name}" SYMBOLIC)
endforeach()

install(TARGETS tenon_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
