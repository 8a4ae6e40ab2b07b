tandem_module(tandem_launch
  atomics.cpp binding.cpp chain.cpp check.cpp check_types.cpp cut.cpp declarations.cpp explain.cpp
  footprint.cpp image.cpp infer.cpp launch.cpp shape.cpp spans.cpp tables.cpp)
target_link_libraries(tandem_launch PUBLIC tandem_platform)
