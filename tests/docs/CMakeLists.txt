# Every whole C++ program on these pages is built and run. They share one executable, in which each
# `main` has become a test, since the headers take longer to compile than the programs do.
set(pages README.md docs/guide.md docs/kernels.md docs/arrays.md docs/algorithms.md)
list(TRANSFORM pages PREPEND ${PROJECT_SOURCE_DIR}/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

set(includes "#include <gtest/gtest.h>\n")
set(programs "")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(READ ${page} rest)
  set(number 0)
  while(rest MATCHES "```cpp\n([^`]*)```(.*)")
    set(code "${CMAKE_MATCH_1}")
    set(rest "${CMAKE_MATCH_2}")
    if(NOT code MATCHES "<tandem/tandem.hpp>.*int main\\(\\) {")
      continue()
    endif()
    math(EXPR number "${number} + 1")
    string(REGEX MATCHALL "#include <[^>]*>\n" lines "${code}")
    string(APPEND includes ${lines})
    string(REGEX REPLACE "#include <[^>]*>\n" "" code "${code}")
    string(APPEND programs "namespace ${name}_${number} {\n${code}"
           "TEST(Manual, ${name}_${number}) { EXPECT_EQ(main(), 0); }\n}\n")
  endwhile()
endforeach()
file(GENERATE OUTPUT programs.cpp CONTENT "// NOLINTBEGIN\n${includes}${programs}// NOLINTEND\n")

tandem_test(manual_test SOURCES ${CMAKE_CURRENT_BINARY_DIR}/programs.cpp LIBRARIES Tandem::tandem
  ENVIRONMENT "POCL_DEVICES=pthread basic" OCL_ICD_VENDORS=pocl.icd)
