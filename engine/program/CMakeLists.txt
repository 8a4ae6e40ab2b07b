tandem_module(tandem_program
  build.cpp kernel_state.cpp program_state.cpp signature.cpp variant_builder.cpp)
target_link_libraries(tandem_program PUBLIC tandem_platform)
