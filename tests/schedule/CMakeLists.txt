add_library(tandem_simulator STATIC
  sim/cases.cpp sim/launch.cpp sim/machine.cpp sim/programs.cpp sim/rivals.cpp sim/session.cpp
  sim/study.cpp)
target_compile_definitions(tandem_simulator PRIVATE TRACES="${CMAKE_CURRENT_SOURCE_DIR}/sim/traces/")
target_include_directories(tandem_simulator PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tandem_simulator PUBLIC tandem_schedule)

add_executable(balancing_figures sim/figures.cpp)
target_link_libraries(balancing_figures PRIVATE tandem_simulator tandem_schedule)

tandem_test(schedule_test
  SOURCES invariants_test.cpp learning_test.cpp parts_test.cpp pieces_test.cpp resident_test.cpp risk_test.cpp
          tuner_test.cpp steps_test.cpp stored_test.cpp targets_test.cpp
  LIBRARIES tandem_simulator tandem_schedule)
