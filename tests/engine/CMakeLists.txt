tandem_test(engine_tests
  SOURCES api_test.cpp array_test.cpp bad_input_test.cpp byte_set_test.cpp changing_scalars_test.cpp concurrency_test.cpp
          features_test.cpp footprint_test.cpp inferred_test.cpp part_test.cpp report_test.cpp routine_test.cpp
          split_test.cpp undeclared_test.cpp verify_test.cpp false_declaration_test.cpp
          queue_test.cpp queue_model_test.cpp participation_test.cpp
          idioms_test.cpp tables_test.cpp inferred_images_test.cpp atomics_test.cpp
          pixel_formats_test.cpp fusion_test.cpp variant_test.cpp
  LIBRARIES ${TANDEM_MODULES} nlohmann_json::nlohmann_json
  ENVIRONMENT "POCL_DEVICES=pthread basic" POCL_MAX_PTHREAD_COUNT=2 OCL_ICD_VENDORS=pocl.icd)
set_property(TEST engine_tests PROPERTY COST 1000)

# The same tests must pass with a discrete GPU beside the CPU: see fixture.hpp. The emulated driver
# does not profile, and so gets no variants.
if(COMMAND tandem_emulate)
  add_test(NAME engine_on_an_emulated_gpu COMMAND engine_tests --gtest_brief=1)
  set_tests_properties(engine_on_an_emulated_gpu PROPERTIES LABELS long TIMEOUT 900 ENVIRONMENT
    "GTEST_FILTER=-Variants.*;TANDEM_TEST_DEVICES=all;TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/emulated_gpu")
  tandem_emulate(engine_on_an_emulated_gpu MACHINE ${CMAKE_CURRENT_SOURCE_DIR}/gpu_beside_cpu.json)
endif()

tandem_test(compiler_tests SOURCES compilers_test.cpp LIBRARIES Tandem::tandem
  ENVIRONMENT POCL_DEVICES=pthread RUSTICL_ENABLE=llvmpipe)
set_property(TEST compiler_tests PROPERTY LABELS mesa)

# Mesa cuts long loops short.
if(NOT WIN32)
  add_test(NAME fusion_on_mesa_compiler COMMAND engine_tests)
  set_tests_properties(fusion_on_mesa_compiler PROPERTIES LABELS mesa TIMEOUT 900 ENVIRONMENT
    "GTEST_FILTER=Fusion.LongLoops*;TANDEM_TEST_DEVICES=all;OCL_ICD_VENDORS=rusticl.icd;RUSTICL_ENABLE=llvmpipe;TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/llvmpipe")
endif()

# A child frees nothing that it inherited, on purpose.
if(NOT WIN32)
  tandem_test(fork_test SOURCES fork_test.cpp LIBRARIES Tandem::tandem
    ENVIRONMENT "POCL_DEVICES=pthread basic" OCL_ICD_VENDORS=pocl.icd ASAN_OPTIONS=detect_leaks=0)
endif()
