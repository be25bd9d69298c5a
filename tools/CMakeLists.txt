add_subdirectory(lint)
add_subdirectory(tenon)
add_subdirectory(tenon-npu)
add_subdirectory(tenon-opt)

set(TENON_PYTHON "" CACHE FILEPATH "A Python with nanobind, to build the package for; or empty")
if(TENON_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()
