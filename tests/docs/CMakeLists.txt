# Builds and runs the manual's C++ and OpenCL C. The bindings and the cluster test their own pages.
include(extract.cmake)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
list(FILTER pages EXCLUDE REGEX "/cluster\\.md$")
tandem_extract_code(PAGES ${pages} TESTS fragments.cpp interop_fragments.cpp gemm_fragment.cpp)

set(two_devices "POCL_DEVICES=pthread basic" OCL_ICD_VENDORS=pocl.icd)
tandem_test(manual_test SOURCES ${CMAKE_CURRENT_BINARY_DIR}/programs.cpp fragments.cpp
  LIBRARIES Tandem::tandem ENVIRONMENT ${two_devices})

# These programs already pay for compiling Boost.Compute, and CLBlast's kernels.
target_sources(interop_test PRIVATE interop_fragments.cpp)
set(readers manual_test interop_test)
if(TARGET gemm_test)
  target_sources(gemm_test PRIVATE gemm_fragment.cpp)
  list(APPEND readers gemm_test)
endif()
set_property(TARGET ${readers} APPEND PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

if(TANDEM_BUILD_CLI AND COMMAND tandem_emulate)
  add_test(NAME manual_pages COMMAND
    ${TANDEM_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST manual_pages PROPERTY TIMEOUT 900)
  set_property(TEST manual_pages PROPERTY ENVIRONMENT ${two_devices} TANDEM_DEVICES=all
    "TANDEM_PROGRAM=$<TARGET_FILE:tandem_cli>"
    "TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/manual_pages"
    "EMULATED_VENDORS=${PROJECT_BINARY_DIR}/tests/driver/vendors")
endif()
