set(TENON_PLUGINS cpu npu opencl vulkan CACHE STRING "The bundled plugins to build")

foreach(plugin IN LISTS TENON_PLUGINS)
  add_subdirectory(${plugin})
  tenon_install(runtime tenon_plugin_${plugin})
  if(TARGET tenon_native_${plugin})
    tenon_install(compiler tenon_native_${plugin})
  endif()
endforeach()
