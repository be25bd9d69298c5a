# The default is not cached, so that a build tree picks up a plugin that is added.
if(NOT DEFINED TENON_PLUGINS)
  set(TENON_PLUGINS cpu example npu opencl vulkan)
endif()

foreach(plugin IN LISTS TENON_PLUGINS)
  add_subdirectory(${plugin})
  tenon_install(runtime tenon_plugin_${plugin})
  if(TARGET tenon_native_${plugin})
    tenon_install(compiler tenon_native_${plugin})
  endif()
endforeach()
