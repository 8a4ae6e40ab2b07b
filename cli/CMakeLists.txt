find_package(CLI11 REQUIRED)

# Reads the command line's values and files. It needs no device, and its unit tests link it.
add_library(tandem_input STATIC
  binding.cpp buffer.cpp files.cpp input.cpp numbers.cpp parameters.cpp reach.cpp redactor.cpp
  npy/array.cpp npy/dtype.cpp npy/literal.cpp)
target_link_libraries(tandem_input PUBLIC tandem_platform)

# The sample jobs and how to time them, for `tandem bench` and the benchmarks.
add_library(tandem_timing STATIC timing/contest.cpp timing/jobs.cpp timing/load.cpp)
target_include_directories(tandem_timing PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tandem_timing PUBLIC Tandem::tandem fmt::fmt-header-only Threads::Threads)
# The host's Mandelbrot must round as the kernel does.
target_compile_options(tandem_timing PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-ffp-contract=off>)
set(kernels ${PROJECT_SOURCE_DIR}/cl_kernels)
foreach(kernel fixed_point haversine heat mandelbrot nbody vector_add)
  tandem_embed(tandem_timing ${kernels}/${kernel}.cl)
endforeach()

add_executable(tandem_cli bench.cpp devices.cpp doctor.cpp json.cpp main.cpp run.cpp
                          exec.cpp exec_records.cpp self_test.cpp table.cpp terminal.cpp)
target_link_libraries(tandem_cli PRIVATE tandem_input tandem_timing CLI11::CLI11
                      nlohmann_json::nlohmann_json)
target_compile_definitions(tandem_cli PRIVATE TANDEM_VERSION="${PROJECT_VERSION}")
tandem_embed(tandem_cli bench_tests.cl ${kernels}/multiply_add.cl ${kernels}/vector_add.cl)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tandem_cli PROPERTIES OUTPUT_NAME tandem INSTALL_RPATH "$ORIGIN/${libraries}")
target_compile_definitions(tandem_cli PRIVATE
  TANDEM_ICD_FILE="$<TARGET_FILE_NAME:tandem_icd>" TANDEM_LIBRARIES_FROM_PROGRAMS="${libraries}")
add_dependencies(tandem_cli tandem_icd)
add_executable(Tandem::cli ALIAS tandem_cli)
set_target_properties(tandem_cli PROPERTIES EXPORT_NAME cli)
install(TARGETS tandem_cli EXPORT TandemTargets)
