add_test(NAME python
         COMMAND "${TENON_PYTHON}" -B -m pytest -q --ignore=aarch64 --ignore=pytorch
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(python PROPERTIES ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
