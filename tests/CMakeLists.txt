find_package(GTest REQUIRED CONFIG)

add_subdirectory(plugins)
add_subdirectory(frozen)
add_subdirectory(unit)
add_subdirectory(lit)
add_subdirectory(conformance)
add_subdirectory(fuzz)
