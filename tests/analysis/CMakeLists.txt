tandem_test(analysis_test
  SOURCES facts_test.cpp fuzz_test.cpp preprocessor_test.cpp rewrite_test.cpp types_test.cpp
  LIBRARIES tandem_analysis)

tandem_test(analysis_compilers_test SOURCES compilers_test.cpp
  LIBRARIES tandem_analysis OpenCL::OpenCL ENVIRONMENT RUSTICL_ENABLE=llvmpipe LP_CL=1)
