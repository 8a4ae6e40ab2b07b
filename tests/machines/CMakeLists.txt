if(NOT TARGET emulated_driver)
  return()
endif()

tandem_test(machines_test
  SOURCES entries_test.cpp
          explanation_test.cpp fault_sweep_test.cpp footprints_test.cpp hang_test.cpp machine_test.cpp
          in_place_test.cpp recovery_test.cpp refused_kernel_test.cpp rig.cpp
          overlap_test.cpp queued_failure_test.cpp random_programs_test.cpp script.cpp
          repeated_algorithm_test.cpp shadow_test.cpp
  LIBRARIES tandem emulated_driver fmt::fmt)
tandem_embed(machines_test jobs.cl steps.cl)
tandem_emulate(machines_test)
# Long enough for TANDEM_FAULT_SCHEDULES=10000.
set_property(TEST machines_test PROPERTY TIMEOUT 3600)
# The longest tests start first, so that none is left to run alone at the end.
set_property(TEST machines_test PROPERTY COST 1000)

tandem_test(forecast_test SOURCES forecast_test.cpp fused_failure_test.cpp launch_thread_test.cpp
  LIBRARIES ${TANDEM_MODULES} emulated_driver)
tandem_emulate(forecast_test)

# A program of its own, because it replaces functions of the C library.
tandem_test(system_limits_test
  SOURCES rig.cpp script.cpp system_limits.cpp thread_limit_test.cpp waiting_test.cpp
  LIBRARIES tandem emulated_driver fmt::fmt ${CMAKE_DL_LIBS})
tandem_embed(system_limits_test jobs.cl steps.cl)
tandem_emulate(system_limits_test)

add_executable(emulated_benchmark ${PROJECT_SOURCE_DIR}/benchmarks/emulated_benchmark.cpp
  system_limits.cpp)
target_link_libraries(emulated_benchmark PRIVATE tandem emulated_driver fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(emulated_benchmark PRIVATE
  EMULATED_DRIVER_FILE="$<TARGET_FILE_NAME:emulated_driver>")
set_target_properties(emulated_benchmark PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
tandem_embed(emulated_benchmark jobs.cl)
