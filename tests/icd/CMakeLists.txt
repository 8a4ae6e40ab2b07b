# The tests load the driver as a loader would, and call it through its table. That works under Wine
# too, whose OpenCL.dll loads no Windows driver.
function(tandem_icd_test name)
  tandem_test(${name} SOURCES fixture.cpp memory_test.cpp ${ARGN})
  target_link_libraries(${name} PRIVATE tandem_platform nlohmann_json::nlohmann_json)
  target_compile_definitions(${name} PRIVATE
    CL_TARGET_OPENCL_VERSION=300 TANDEM_ICD_PATH="$<TARGET_FILE:tandem_icd>")
  add_dependencies(${name} tandem_icd)
endfunction()

tandem_icd_test(icd_tests event_test.cpp kernel_test.cpp program_test.cpp
  ENVIRONMENT "POCL_DEVICES=pthread basic" POCL_MAX_PTHREAD_COUNT=2 OCL_ICD_VENDORS=pocl.icd
              TANDEM_COPY=1 TEST_SPLITS_EVENLY=1)

if(COMMAND tandem_emulate)
  tandem_icd_test(icd_gpu_tests gpu_test.cpp LIBRARIES emulated_driver)
  tandem_emulate(icd_gpu_tests MACHINE ${CMAKE_CURRENT_SOURCE_DIR}/two_cards.json)
endif()
