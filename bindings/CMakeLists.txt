# The C API is part of the library. The other bindings have their languages' own builds.
tandem_module(tandem_c
  c/algorithms.cpp c/boundary.cpp c/data.cpp c/engine.cpp c/interop.cpp c/kernels.cpp
  c/queue.cpp c/report.cpp c/run.cpp)
target_include_directories(tandem_c PRIVATE c/include)

target_sources(tandem PRIVATE $<TARGET_OBJECTS:tandem_c>)
target_include_directories(tandem PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/c/include>)
install(DIRECTORY c/include/ TYPE INCLUDE)

# The C API and all of a static Tandem in one file, for the NuGet package. Its sources are compiled
# again, since a static library's functions are not marked for export on Windows.
if(NOT BUILD_SHARED_LIBS)
  get_target_property(sources tandem_c SOURCES)
  add_library(tandem_native MODULE EXCLUDE_FROM_ALL ${sources})
  target_include_directories(tandem_native PRIVATE $<TARGET_PROPERTY:tandem_c,INCLUDE_DIRECTORIES>)
  target_compile_definitions(tandem_native PRIVATE TANDEM_EXPORTING)
  target_link_libraries(tandem_native PRIVATE tandem fmt::fmt-header-only)
  set_target_properties(tandem_native PROPERTIES OUTPUT_NAME tandem CXX_VISIBILITY_PRESET hidden)
  if(WIN32)
    set_target_properties(tandem_native PROPERTIES PREFIX "")
  endif()
endif()
