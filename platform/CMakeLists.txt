if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()

tandem_module(tandem_platform
  atomic_file.cpp cache.cpp context.cpp device.cpp digest.cpp discovery.cpp drivers.cpp
  identity.cpp opencl.cpp program.cpp query.cpp selector.cpp signals.cpp sub_devices.cpp
  sysfs.cpp fork_${system}.cpp host_${system}.cpp process_${system}.cpp system_${system}.cpp
  doctor/causes.cpp doctor/checks.cpp doctor/diagnosis.cpp doctor/examination.cpp
  doctor/linux_survey.cpp doctor/process_${system}.cpp doctor/survey_${system}.cpp)
tandem_embed(tandem_platform doctor/self_test.cl)
target_link_libraries(tandem_platform PUBLIC OpenCL::OpenCL ${CMAKE_DL_LIBS}
                      "$<$<PLATFORM_ID:Windows>:dxgi;setupapi>")
