if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()

tandem_module(tandem_platform
  atomic_file.cpp cache.cpp context.cpp device.cpp digest.cpp discovery.cpp drivers.cpp
  identity.cpp loader.cpp opencl.cpp program.cpp query.cpp selector.cpp signals.cpp sub_devices.cpp
  sysfs.cpp fork_${system}.cpp host_${system}.cpp process_${system}.cpp system_${system}.cpp
  doctor/causes.cpp doctor/checks.cpp doctor/diagnosis.cpp doctor/examination.cpp
  doctor/linux_survey.cpp doctor/process_${system}.cpp doctor/survey_${system}.cpp)
tandem_embed(tandem_platform doctor/self_test.cl)
target_link_libraries(tandem_platform PUBLIC ${CMAKE_DL_LIBS}
                      "$<$<PLATFORM_ID:Windows>:dxgi;setupapi>")
target_include_directories(tandem_platform SYSTEM PUBLIC ${OpenCL_INCLUDE_DIR})

# The OpenCL functions that loader.cpp defines get a prefix, or a static Tandem's would clash with
# those of the loader in a program that links both.
file(STRINGS loader.cpp renames REGEX "^TANDEM_FORWARD")
list(TRANSFORM renames REPLACE "^TANDEM_FORWARD.([A-Za-z]+),.*" "\\1=tandem_\\1")
target_compile_definitions(tandem_platform PUBLIC ${renames})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS loader.cpp)
