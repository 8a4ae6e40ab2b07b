# Built by pip, through pyproject.toml. The module holds the whole library, unless Tandem_ROOT names
# an installed one to link.
cmake_minimum_required(VERSION 3.22)
project(TandemPython LANGUAGES CXX)

set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(Tandem_ROOT)
  find_package(Tandem REQUIRED)
else()
  set(TANDEM_BUILD_CLI AUTO CACHE STRING "The tandem program: ON, OFF or AUTO")
  add_subdirectory(../.. tandem EXCLUDE_FROM_ALL)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core src/algorithms.cpp src/arguments.cpp src/backlog.cpp src/call.cpp
                    src/engine.cpp src/event.cpp src/fields.cpp src/gil.cpp src/image.cpp
                    src/module.cpp src/pipeline.cpp src/program.cpp src/report.cpp src/resident.cpp
                    src/routine.cpp src/run.cpp)
target_link_libraries(_core PRIVATE Tandem::tandem)
set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core LIBRARY DESTINATION tandem COMPONENT python)
# Other modules may have another libstdc++, so this one shares no pybind11 state with them.
target_compile_definitions(_core PRIVATE PYBIND11_COMPILER_TYPE="_tandem")

# The program looks for the virtual device beside itself. A shared Tandem has installed both already.
get_target_property(type Tandem::tandem TYPE)
if(TARGET Tandem::cli AND type STREQUAL STATIC_LIBRARY)
  add_dependencies(_core Tandem::cli)
  install(PROGRAMS $<TARGET_FILE:Tandem::cli> $<TARGET_FILE:Tandem::icd>
          DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()
