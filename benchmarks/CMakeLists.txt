if(NOT TANDEM_BUILD_CLI)
  message(FATAL_ERROR "The benchmarks share their jobs with `tandem bench`. Turn TANDEM_BUILD_CLI on.")
endif()
find_package(benchmark REQUIRED)
find_package(Boost REQUIRED)
find_package(OpenMP REQUIRED)

add_executable(tandem_benchmarks
  cases_arrays.cpp cases_balance.cpp cases_peers.cpp cases_process.cpp
  machine.cpp main.cpp peer_boost.cpp peer_opencl.cpp)
# The peers get their devices from Tandem's discovery, which also finds unregistered drivers.
target_link_libraries(tandem_benchmarks PRIVATE
  tandem_timing tandem_platform benchmark::benchmark Boost::boost OpenMP::OpenMP_CXX)

foreach(peer openmp openmp_fast_math)
  add_library(peer_${peer} OBJECT peer_openmp.cpp)
  target_compile_definitions(peer_${peer} PRIVATE PEER=${peer})
  target_compile_options(peer_${peer} PRIVATE -O3)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(peer_${peer} PRIVATE -mavx2 -mfma)
  endif()
  target_include_directories(peer_${peer} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(peer_${peer} PRIVATE OpenMP::OpenMP_CXX)
  target_link_libraries(tandem_benchmarks PRIVATE peer_${peer})
endforeach()
target_compile_options(peer_openmp_fast_math PRIVATE -ffast-math)

add_executable(analysis_benchmark analysis_benchmark.cpp)
target_link_libraries(analysis_benchmark PRIVATE tandem_analysis benchmark::benchmark)

add_subdirectory(algorithms)
if(TANDEM_BUILD_MPI)
  add_subdirectory(cluster)
endif()
