if(NOT TANDEM_BUILD_CLI)
  message(FATAL_ERROR "The benchmarks share their jobs with `tandem bench`. Turn TANDEM_BUILD_CLI on.")
endif()
enable_language(C)
find_package(benchmark REQUIRED)
find_package(Boost REQUIRED)
find_package(OpenMP REQUIRED)
set(TANDEM_VEXCL_DIR "" CACHE PATH "A copy of VexCL's source, to time it as a peer")

add_executable(tandem_benchmarks
  devices.cpp main.cpp
  studies/arrays.cpp studies/balance.cpp studies/machine.cpp studies/pinned_link.cpp
  studies/process.cpp studies/study.cpp
  workers/boost.cpp workers/opencl.cpp workers/openmp.cpp workers/peer.cpp workers/tandem.cpp
  workers/worker.cpp)
target_include_directories(tandem_benchmarks PRIVATE .)
target_link_libraries(tandem_benchmarks PRIVATE
  tandem_timing tandem_platform Boost::boost OpenCL::OpenCL OpenMP::OpenMP_CXX
  nlohmann_json::nlohmann_json)
foreach(kernel great_circle haversine heat vector_add)
  tandem_embed(tandem_benchmarks ${PROJECT_SOURCE_DIR}/cl_kernels/${kernel}.cl)
endforeach()
# These change far less often than Tandem's headers, and are slow to compile.
set_source_files_properties(workers/boost.cpp workers/vexcl.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)

find_package(CLBlast QUIET)
if(CLBlast_FOUND)
  target_link_libraries(tandem_benchmarks PRIVATE clblast)
  target_compile_definitions(tandem_benchmarks PRIVATE WITH_CLBLAST)
endif()

# Only VexCL's cache of binaries and its locks on devices call Boost's compiled libraries. Both are
# left off, which costs a warm call nothing.
if(TANDEM_VEXCL_DIR)
  target_sources(tandem_benchmarks PRIVATE workers/vexcl.cpp)
  target_compile_definitions(tandem_benchmarks PRIVATE WITH_VEXCL)
  # Searched last, since VexCL has its own copy of OpenCL's headers.
  set_source_files_properties(workers/vexcl.cpp PROPERTIES
    COMPILE_OPTIONS "-DVEXCL_HAVE_OPENCL_HPP;-idirafter;${TANDEM_VEXCL_DIR}")
endif()

foreach(peer openmp openmp_fast_math)
  add_library(peer_${peer} OBJECT workers/openmp_loops.cpp)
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

add_executable(c_worker workers/worker.c)
target_link_libraries(c_worker PRIVATE Tandem::tandem m)
set_target_properties(c_worker PROPERTIES UNITY_BUILD OFF)

add_executable(analysis_benchmark analysis_benchmark.cpp)
target_link_libraries(analysis_benchmark PRIVATE tandem_analysis benchmark::benchmark)

find_package(CLI11 REQUIRED)
add_executable(virtual_device_benchmark devices.cpp virtual_device.cpp)
target_link_libraries(virtual_device_benchmark PRIVATE tandem_platform CLI11::CLI11)
target_compile_definitions(virtual_device_benchmark PRIVATE
  TANDEM_ICD_PATH="$<TARGET_FILE:tandem_icd>" TANDEM_PROGRAM="$<TARGET_FILE:tandem_cli>")
add_dependencies(virtual_device_benchmark tandem_cli)

add_subdirectory(programs)
if(TANDEM_BUILD_MPI)
  add_subdirectory(cluster)
endif()
