set(folder "${CMAKE_CURRENT_BINARY_DIR}")

tenon_add_plugin(fake SOURCES Fake.cpp OUTPUT_DIRECTORY "${folder}")

tenon_add_plugin(plain SOURCES Plain.c OUTPUT_DIRECTORY "${folder}")
set_target_properties(tenon_plugin_plain PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(tenon_plugin_plain PRIVATE -pedantic)

add_library(tenon_proxy_plugin SHARED Proxy.cpp)
target_link_libraries(tenon_proxy_plugin PUBLIC Tenon::plugin_api)
set_target_properties(tenon_proxy_plugin PROPERTIES
  OUTPUT_NAME proxy
  LIBRARY_OUTPUT_DIRECTORY "${folder}")

foreach(increment 1 2)
  add_library(tenon_kernel_add${increment} MODULE CountingKernel.c)
  target_compile_definitions(tenon_kernel_add${increment} PRIVATE INCREMENT=${increment})
  set_target_properties(tenon_kernel_add${increment} PROPERTIES
    OUTPUT_NAME add${increment}
    LIBRARY_OUTPUT_DIRECTORY "${folder}")
endforeach()
