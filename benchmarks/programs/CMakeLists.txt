# This folder can be configured alone, on a machine that lacks the other benchmarks' libraries.
if(NOT TARGET Tandem::tandem)
  cmake_minimum_required(VERSION 3.22)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
  project(TandemPrograms LANGUAGES CXX)
  add_subdirectory(../.. tandem EXCLUDE_FROM_ALL)
  set(PROJECT_SOURCE_DIR ${Tandem_SOURCE_DIR})  # Where tandem_embed finds its template.
endif()
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(programs_benchmark
  ../devices.cpp harness/compare.cpp harness/data.cpp harness/machine.cpp harness/main.cpp
  harness/table.cpp round_trip.cpp)
foreach(name photo video images cg heat lattice nbody kmeans raytracer queue chain transpose)
  target_sources(programs_benchmark PRIVATE ${name}.cpp)
  tandem_embed(programs_benchmark ${name}.cl)
endforeach()
target_include_directories(programs_benchmark PRIVATE . ..)
# Tandem's discovery finds the plain versions' device too, since its driver may be unregistered.
target_link_libraries(programs_benchmark PRIVATE
  Tandem::tandem tandem_platform CLI11::CLI11 nlohmann_json::nlohmann_json)

if(TANDEM_BUILD_TESTS)
  add_test(NAME programs_benchmark COMMAND programs_benchmark --small --seconds 0 --verbose)
  add_test(NAME programs_declared COMMAND programs_benchmark --small --seconds 0 --against declared)
endif()
