# Against an installation: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(TenonEmbed LANGUAGES C CXX)
  find_package(Tenon REQUIRED)
endif()

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE Tenon::runtime)

add_executable(recur recur.cpp)
target_compile_features(recur PRIVATE cxx_std_17)
target_link_libraries(recur PRIVATE Tenon::runtime)
