tandem_test(analysis_test
  SOURCES facts_test.cpp fuzz_test.cpp hazards_test.cpp inference_test.cpp preprocessor_test.cpp
          rewrite_test.cpp types_test.cpp entry_test.cpp atomics_test.cpp variant_test.cpp
  LIBRARIES tandem_analysis)

tandem_test(generated_test SOURCES generated_indices_test.cpp generated_test.cpp generator.cpp
  index_writer.cpp
  LIBRARIES tandem tandem_analysis OpenCL::OpenCL
  ENVIRONMENT "POCL_DEVICES=pthread basic" GTEST_FILTER=-*PieceByPiece*)

# The rest needs Clang, Mesa or Oclgrind.
if(WIN32)
  return()
endif()

find_program(TANDEM_CLANG NAMES clang-14 clang)
tandem_test(analysis_clang_test SOURCES clang_test.cpp LIBRARIES tandem_analysis fmt::fmt
  ENVIRONMENT TANDEM_CLANG=${TANDEM_CLANG})

tandem_test(analysis_compilers_test SOURCES compilers_test.cpp
  LIBRARIES tandem_analysis OpenCL::OpenCL ENVIRONMENT RUSTICL_ENABLE=llvmpipe LP_CL=1)

# Oclgrind as the loader's only driver. It reports a fault on stderr and carries on.
find_file(OCLGRIND_ICD liboclgrind-rt-icd.so PATH_SUFFIXES lib/oclgrind lib64/oclgrind lib)
add_test(NAME generated_test_under_oclgrind COMMAND generated_test --gtest_filter=*PieceByPiece*)
set_tests_properties(generated_test_under_oclgrind PROPERTIES
  ENVIRONMENT "OCL_ICD_VENDORS=${OCLGRIND_ICD};OCLGRIND_DATA_RACES=1;OCLGRIND_NUM_THREADS=1"
  FAIL_REGULAR_EXPRESSION "Invalid |data race|divergence|FATAL" TIMEOUT 900)
