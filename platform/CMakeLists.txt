find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()

tandem_module(tandem_platform
  atomic_file.cpp cache.cpp context.cpp device.cpp digest.cpp discovery.cpp drivers.cpp
  identity.cpp opencl.cpp program.cpp query.cpp selector.cpp sysfs.cpp
  host_${system}.cpp system_${system}.cpp)
target_include_directories(tandem_platform SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(tandem_platform PUBLIC OpenCL::OpenCL ${CMAKE_DL_LIBS})
