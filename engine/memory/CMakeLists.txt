tandem_module(tandem_memory
  array_state.cpp array_users.cpp replica.cpp device_image.cpp byte_set.cpp copy_team.cpp courier.cpp device_memory.cpp gate.cpp host.cpp
  link.cpp marker.cpp merge.cpp pinned.cpp)
target_link_libraries(tandem_memory PUBLIC tandem_platform)
tandem_embed(tandem_memory ${PROJECT_SOURCE_DIR}/cl_kernels/marker.cl)
