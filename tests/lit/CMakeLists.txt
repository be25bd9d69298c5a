# Debian's own interpreter sees the python3-numpy and python3-onnx packages; one from pyenv or a
# virtual environment that comes first on PATH may not.
find_program(TENON_TEST_PYTHON python3 HINTS /usr/bin REQUIRED
             DOC "A Python with numpy and onnx, for the tests")
find_program(TENON_LIT lit HINTS "${LLVM_TOOLS_BINARY_DIR}" REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND "${TENON_TEST_PYTHON}" "${TENON_LIT}" --succinct --verbose
                          "${CMAKE_CURRENT_BINARY_DIR}")
