tandem_module(tandem_execute
  advice.cpp balanced_run.cpp combine.cpp device_executor.cpp execute.cpp
  host_buffers.cpp host_device.cpp kernel_call.cpp launch_buffers.cpp piece_runner.cpp
  placement.cpp placer.cpp routine_piece.cpp step_outcomes.cpp timeline.cpp verify.cpp
  device_setup.cpp device_tasks.cpp feeder.cpp group_trials.cpp membership.cpp run_report.cpp run_state.cpp
  shadow_run.cpp supervisor.cpp timed_trials.cpp variant_trials.cpp)
target_link_libraries(tandem_execute PUBLIC tandem_platform)
