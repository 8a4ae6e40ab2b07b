tandem_module(tandem_device
  device_lock.cpp device_state.cpp machine.cpp optional_builds.cpp thread_pool.cpp)
target_link_libraries(tandem_device PUBLIC tandem_platform)
