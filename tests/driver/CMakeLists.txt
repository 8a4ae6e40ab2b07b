# It loads PoCL as a Linux library, and only Linux's loader takes a folder of drivers.
if(WIN32)
  return()
endif()

include(GenerateExportHeader)

# The loader and a test that links the driver for its controls share this one copy of it.
add_library(emulated_driver SHARED
  control.cpp description.cpp devices.cpp icd.cpp launches.cpp machine.cpp memory.cpp pocl.cpp
  programs.cpp queues.cpp rules.cpp transfers.cpp)
generate_export_header(emulated_driver)
target_include_directories(emulated_driver
  PRIVATE ${OpenCL_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR} INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(emulated_driver SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(emulated_driver PRIVATE
  CL_TARGET_OPENCL_VERSION=300 EMULATED_MACHINES_DIR="${CMAKE_CURRENT_SOURCE_DIR}/machines")
target_link_libraries(emulated_driver PRIVATE
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(emulated_driver PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
file(GENERATE OUTPUT vendors/emulated.icd CONTENT "$<TARGET_FILE:emulated_driver>\n")

# tandem_emulate(<test> [MACHINE <name or path>]): the test sees the test driver and no other.
function(tandem_emulate test)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MACHINE" "")
  # Without the last, PoCL would stop in the middle of a run to compile for a new work-group size.
  set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT
    "OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/tests/driver/vendors"
    OCL_ICD_PLATFORM_SORT=none POCL_WORK_GROUP_SPECIALIZATION=0)
  if(arg_MACHINE)
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT "EMULATED_MACHINE=${arg_MACHINE}")
  endif()
  if(TARGET ${test})
    add_dependencies(${test} emulated_driver)
  endif()
endfunction()

tandem_test(driver_test SOURCES driver_test.cpp LIBRARIES emulated_driver OpenCL::OpenCL)
target_include_directories(driver_test PRIVATE ${PROJECT_SOURCE_DIR})
tandem_emulate(driver_test)
