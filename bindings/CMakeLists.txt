# The C API is part of the library. The other bindings have their languages' own builds.
tandem_module(tandem_c
  c/algorithms.cpp c/boundary.cpp c/data.cpp c/engine.cpp c/interop.cpp c/kernels.cpp
  c/queue.cpp c/report.cpp c/run.cpp)
target_include_directories(tandem_c PRIVATE c/include)

target_sources(tandem PRIVATE $<TARGET_OBJECTS:tandem_c>)
target_include_directories(tandem PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/c/include>)
install(DIRECTORY c/include/ TYPE INCLUDE)
