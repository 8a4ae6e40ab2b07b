tandem_test(analysis_test
  SOURCES facts_test.cpp fuzz_test.cpp preprocessor_test.cpp rewrite_test.cpp types_test.cpp
  LIBRARIES tandem_analysis)
