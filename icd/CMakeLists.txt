# The driver holds its own copy of the engine, and exports none of it, so that it can share a process
# with any version of the library.
add_library(tandem_icd MODULE
  buffer.cpp context.cpp device.cpp event.cpp image.cpp issuer.cpp kernel.cpp launch.cpp maps.cpp
  memory_object.cpp notifier.cpp pixel.cpp platform.cpp profiling.cpp program.cpp queue.cpp
  recipe.cpp records.cpp region.cpp sampler.cpp tally.cpp transfers.cpp unsupported.cpp
  virtual_device.cpp)
target_link_libraries(tandem_icd PRIVATE ${TANDEM_MODULES} nlohmann_json::nlohmann_json)
target_compile_definitions(tandem_icd PRIVATE
  CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_0_APIS CL_USE_DEPRECATED_OPENCL_1_1_APIS
  TANDEM_VERSION="${PROJECT_VERSION}")
# `tandem exec` looks beside itself, and then in the folder of libraries.
set_target_properties(tandem_icd PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(WIN32)
  target_sources(tandem_icd PRIVATE exports.def)
  set_target_properties(tandem_icd PROPERTIES PREFIX "")
  # A program that loads the driver does not have MinGW's libraries.
  target_link_options(tandem_icd PRIVATE $<$<BOOL:${MINGW}>:-static>)
  install(TARGETS tandem_icd EXPORT TandemTargets DESTINATION ${CMAKE_INSTALL_BINDIR})
else()
  # It starts threads, so it must never be unloaded.
  target_link_options(tandem_icd PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
  install(TARGETS tandem_icd EXPORT TandemTargets DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
add_library(Tandem::icd ALIAS tandem_icd)
set_target_properties(tandem_icd PROPERTIES EXPORT_NAME icd)
