tenon_add_unit_test(hal_test
  SOURCES
    ApiTest.cpp
    ArtifactTest.cpp
    CpuDriverTest.cpp
    DescriptionTest.cpp
    ExecutorTest.cpp
    FilesTest.cpp
    OptionsTest.cpp
    OverlapTest.cpp
    PluginTest.cpp
    RegistryTest.cpp
    SelectorTest.cpp
    ShapePolicyTest.cpp
    StorageTest.cpp
    Support.cpp
  LIBRARIES tenon_hal tenon_proxy_plugin
  DEPENDS
    tenon_kernel_add1 tenon_kernel_add2
    tenon_plugin_cpu tenon_plugin_fake tenon_plugin_npu tenon_plugin_opencl tenon_plugin_plain
    tenon_plugin_vulkan)
target_compile_definitions(hal_test PRIVATE
  TENON_TEST_PLUGINS="$<TARGET_FILE_DIR:tenon_plugin_fake>")
# These tests are quick to run, and slow to optimize.
target_compile_options(hal_test PRIVATE -O0)
