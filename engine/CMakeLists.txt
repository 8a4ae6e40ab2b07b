tandem_part(OPENMP "The host as a device on all its cores" AUTO OpenMP)

set(folders
  analysis schedule graph memory report device program launch plan execute queue algorithms)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()

tandem_module(tandem_api array.cpp engine.cpp event.cpp kernel.cpp outline.cpp)
target_link_libraries(tandem_api PUBLIC tandem_platform)

add_library(tandem)
add_library(Tandem::tandem ALIAS tandem)
# Tests of the library's insides link these directly.
list(TRANSFORM folders PREPEND tandem_ OUTPUT_VARIABLE modules)
set(TANDEM_MODULES tandem_platform ${modules} tandem_api CACHE INTERNAL "")
foreach(module IN LISTS TANDEM_MODULES)
  target_sources(tandem PRIVATE $<TARGET_OBJECTS:${module}>)
endforeach()
target_compile_features(tandem PUBLIC cxx_std_20)
target_include_directories(tandem PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/platform/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tandem PRIVATE
  Threads::Threads ${CMAKE_DL_LIBS}
  "$<$<PLATFORM_ID:Windows>:dxgi;setupapi>")
if(TANDEM_BUILD_OPENMP)
  target_link_libraries(tandem_execute PUBLIC OpenMP::OpenMP_CXX)
  target_link_libraries(tandem PRIVATE OpenMP::OpenMP_CXX)
endif()
set(TANDEM_BUILD_OPENMP ${TANDEM_BUILD_OPENMP} PARENT_SCOPE)
if(BUILD_SHARED_LIBS)
  target_compile_definitions(tandem INTERFACE TANDEM_SHARED)
endif()
set_target_properties(tandem PROPERTIES
  LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
