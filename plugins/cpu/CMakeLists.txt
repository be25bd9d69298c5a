if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(TenonCpu VERSION 0.1.0 LANGUAGES C CXX)
  find_package(TenonSDK REQUIRED)
endif()

find_package(Threads REQUIRED)

tenon_add_plugin(cpu
  SOURCES Compiler.cpp Description.cpp Device.cpp Host.cpp LargeStack.cpp LoopOrders.cpp
          Plugin.cpp SharedObject.cpp ThreadPool.cpp
  LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
target_compile_features(tenon_plugin_cpu PRIVATE cxx_std_20)
target_compile_definitions(tenon_plugin_cpu PRIVATE TENON_CPU_VERSION="${PROJECT_VERSION}")

if(NOT TENON_RUNTIME_ONLY)
  add_subdirectory(native)
endif()
