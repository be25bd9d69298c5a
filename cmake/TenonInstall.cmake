# The components `runtime`, `compiler` and `sdk`. Each file finds the others by a relative path, so
# an installation can be moved.

include(CMakePackageConfigHelpers)

# tenon_install(<component> <target>...)
# Installs each target where it is in the build tree, which has an installation's shape.
function(tenon_install component)
  foreach(target IN LISTS ARGN)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      get_target_property(folder ${target} RUNTIME_OUTPUT_DIRECTORY)
    else()
      get_target_property(folder ${target} LIBRARY_OUTPUT_DIRECTORY)
    endif()
    file(RELATIVE_PATH destination "${PROJECT_BINARY_DIR}" "${folder}")
    file(RELATIVE_PATH libraries "${folder}" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
    # A run path that is rewritten on installing is padded with entries for the working directory.
    set_target_properties(${target} PROPERTIES
      INSTALL_RPATH "$ORIGIN/${libraries}"
      INSTALL_RPATH_USE_LINK_PATH ON
      BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${target} DESTINATION "${destination}" COMPONENT ${component})
  endforeach()
endfunction()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME tenon)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "tenon-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
