tandem_module(tandem_memory
  array_state.cpp array_users.cpp byte_set.cpp chunk.cpp copy_pattern.cpp copy_team.cpp
  device_context.cpp device_image.cpp device_memory.cpp gate.cpp host.cpp host_pixels.cpp launch_thread.cpp
  marker.cpp merge.cpp old_values.cpp packing.cpp pinned.cpp replica.cpp side_queues.cpp
  transfer_batch.cpp)
target_link_libraries(tandem_memory PUBLIC tandem_platform)
tandem_embed(tandem_memory ${PROJECT_SOURCE_DIR}/cl_kernels/marker.cl)
