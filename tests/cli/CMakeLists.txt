if(NOT TANDEM_BUILD_CLI)
  return()
endif()

tandem_test(cli_tests
  SOURCES npy_test.cpp redactor_test.cpp text_test.cpp ${PROJECT_SOURCE_DIR}/cli/json.cpp
  LIBRARIES tandem_input Tandem::tandem nlohmann_json::nlohmann_json)

# The system's Python comes first, since that is where python3-numpy and python3-pytest install.
find_program(TANDEM_TEST_PYTHON python3 HINTS /usr/bin REQUIRED
             DOC "A Python with NumPy and pytest")
add_test(NAME cli_end_to_end
         COMMAND ${TANDEM_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(cli_end_to_end PROPERTIES LABELS long TIMEOUT 900)
set_property(TEST cli_end_to_end PROPERTY ENVIRONMENT
  "TANDEM_PROGRAM=$<TARGET_FILE:tandem_cli>" "TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/cli"
  "POCL_DEVICES=pthread basic" "TANDEM_DEVICES=pocl"
  "EMULATED_VENDORS=${PROJECT_BINARY_DIR}/tests/driver/vendors")
