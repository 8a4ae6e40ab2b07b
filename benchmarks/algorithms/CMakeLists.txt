if(NOT TARGET Tandem::gemm)
  message(STATUS "algorithms_benchmark needs CLBlast, and is left out")
  return()
endif()
find_package(CLBlast REQUIRED)

add_executable(algorithms_benchmark main.cpp peer_boost.cpp peer_clblast.cpp)
# The peers get their devices from Tandem's discovery, which also finds unregistered drivers.
target_link_libraries(algorithms_benchmark PRIVATE Tandem::gemm tandem_platform Boost::boost clblast)
set_target_properties(algorithms_benchmark PROPERTIES UNITY_BUILD OFF)
tandem_embed(algorithms_benchmark ${PROJECT_SOURCE_DIR}/cl_kernels/great_circle.cl)
