tandem_module(tandem_queue
  callbacks.cpp command.cpp command_checks.cpp command_queue.cpp device_queue.cpp engine_state.cpp
  error_log.cpp fuser.cpp held_launches.cpp host_work.cpp task_chains.cpp task_jobs.cpp task_runner.cpp)
target_link_libraries(tandem_queue PUBLIC tandem_platform)
