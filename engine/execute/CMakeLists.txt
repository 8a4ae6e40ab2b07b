tandem_module(tandem_execute
  advice.cpp binding.cpp build.cpp check.cpp check_types.cpp combine.cpp cut.cpp demand.cpp
  declarations.cpp device_state.cpp dispatch.cpp dispatch_report.cpp engine_state.cpp enqueue.cpp execute.cpp
  footprint.cpp holdings.cpp host_device.cpp image.cpp infer.cpp kernel_state.cpp lanes.cpp
  launch.cpp device_executor.cpp host_buffers.cpp logbook.cpp machine.cpp placement.cpp placement_policy.cpp placer.cpp
  program_state.cpp routine_piece.cpp shape.cpp signature.cpp station.cpp survey.cpp
  thread_pool.cpp turns.cpp verify.cpp)
target_link_libraries(tandem_execute PUBLIC tandem_platform)
