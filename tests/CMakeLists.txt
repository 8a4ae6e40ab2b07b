find_package(GTest REQUIRED)

# tandem_test(<name> SOURCES <file>... LIBRARIES <target>... [ENVIRONMENT <NAME=value>...]):
# one GoogleTest program, run as one CTest test so that its cases share their built kernels.
function(tandem_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;ENVIRONMENT")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  # Optimising GoogleTest's templates takes far longer than running them.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    "TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/${name}" ${arg_ENVIRONMENT})
  set_property(TEST ${name} PROPERTY TIMEOUT 900)
endfunction()

add_subdirectory(driver)
add_subdirectory(platform)
add_subdirectory(analysis)
add_subdirectory(schedule)
add_subdirectory(graph)
add_subdirectory(engine)
add_subdirectory(machines)
add_subdirectory(cli)
add_subdirectory(icd)
add_subdirectory(algorithms)
add_subdirectory(vendors)
add_subdirectory(docs)
if(TANDEM_BUILD_MPI)
  add_subdirectory(cluster)
endif()
