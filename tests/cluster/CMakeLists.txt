add_library(cluster_simulator STATIC simulation.cpp)
target_link_libraries(cluster_simulator PUBLIC tandem_simulator tandem_rank_schedule)

tandem_test(cluster_schedule_test SOURCES rank_devices_test.cpp rank_scheduler_test.cpp
            LIBRARIES cluster_simulator)

add_executable(cluster_tests launch_test.cpp distributed_test.cpp sequence_test.cpp
                             report_test.cpp failure_test.cpp main.cpp)
target_include_directories(cluster_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests
                                                 ${PROJECT_SOURCE_DIR}/engine)
target_link_libraries(cluster_tests PRIVATE Tandem::mpi emulated_driver GTest::gmock)
target_compile_options(cluster_tests PRIVATE -O0)
tandem_embed(cluster_tests kernels.cl)

tandem_mpi_test(cluster_tests.two_ranks 2 cluster_tests --gtest_brief=1 --gtest_filter=-Emulated.*)
set_property(TEST cluster_tests.two_ranks APPEND PROPERTY ENVIRONMENT
  "POCL_DEVICES=pthread basic" OCL_ICD_VENDORS=pocl.icd)
tandem_mpi_test(cluster_tests.three_ranks 3 cluster_tests --gtest_brief=1)
tandem_emulate(cluster_tests.three_ranks MACHINE ${CMAKE_CURRENT_SOURCE_DIR}/four_devices.json)
set_property(TEST cluster_tests.three_ranks APPEND PROPERTY LABELS long)

add_test(NAME cluster_manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/follow-manual ${PROJECT_BINARY_DIR})
set_tests_properties(cluster_manual PROPERTIES TIMEOUT 600 ENVIRONMENT
  "${tandem_mpi_environment};POCL_DEVICES=pthread basic;OCL_ICD_VENDORS=pocl.icd")
