# `tests/vendors/run` uses this program. It needs more software than `ctest` may assume.
if(TARGET emulated_driver)
  add_executable(write_sources write_sources.cpp)
  target_link_libraries(write_sources PRIVATE tandem emulated_driver fmt::fmt)
  target_compile_options(write_sources PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
endif()
