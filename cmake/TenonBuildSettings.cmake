# Language, warnings, linker and output folders for every part of Tenon.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build tree has an installation's shape, so programs find their libraries the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(TENON_PLUGIN_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tenon/plugins")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_link_options(-fuse-ld=lld LINKER:--as-needed)

# A runtime built by itself is for shipping or for another architecture, so it links no libfmt.
if(TENON_RUNTIME_ONLY)
  add_library(fmt::fmt INTERFACE IMPORTED GLOBAL)
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
  file(TOUCH "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/fmt-config.cmake")
endif()

set(TENON_SANITIZERS "" CACHE STRING "Value of -fsanitize=, or empty")
if(TENON_SANITIZERS)
  add_compile_options(-fsanitize=${TENON_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TENON_SANITIZERS})
else()
  # A library may call only what it links, which is what enforces the dependency rules.
  add_link_options(LINKER:--no-undefined)
endif()
