set(two_devices "POCL_DEVICES=pthread basic" OCL_ICD_VENDORS=pocl.icd)

# A CPU and a GPU, so that the kernels' two shapes share each job.
tandem_test(algorithms_test SOURCES pipeline_test.cpp reduce_test.cpp sort_test.cpp types_test.cpp
  values_test.cpp reduce_axis_test.cpp table_test.cpp
  LIBRARIES Tandem::tandem ENVIRONMENT GTEST_FILTER=-EveryType*:Halves*)
if(COMMAND tandem_emulate)
  tandem_emulate(algorithms_test MACHINE ${CMAKE_CURRENT_SOURCE_DIR}/cpu_and_gpu.json)
  # Its sorts and scans have kernels of their own.
  add_test(NAME algorithms_on_nvidia COMMAND algorithms_test
    --gtest_filter=Sort.*:*Scan*:EveryType/0.IsSorted:EveryType/6.IsSorted:EveryType/9.IsSorted-EveryType*Scanned)
  set_tests_properties(algorithms_on_nvidia PROPERTIES LABELS long ENVIRONMENT
    TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/nvidia)
  tandem_emulate(algorithms_on_nvidia MACHINE ${CMAKE_CURRENT_SOURCE_DIR}/nvidia.json)
  tandem_test(look_back_test SOURCES look_back_test.cpp LIBRARIES Tandem::tandem)
  foreach(kernel combine group look_back_scan onesweep query rank reduce scan sort_keys)
    tandem_embed(look_back_test ${PROJECT_SOURCE_DIR}/cl_kernels/algorithms/${kernel}.cl)
  endforeach()
  tandem_emulate(look_back_test MACHINE ${CMAKE_CURRENT_SOURCE_DIR}/nvidia.json)
else()
  set_property(TEST algorithms_test APPEND PROPERTY ENVIRONMENT ${two_devices})
endif()

# Mesa flushes denormals, and cuts long loops short.
# Oclgrind reports a race or a stray access on stderr, and carries on.
# `algorithms_test` with no filter runs every algorithm on every type, on any machine.
if(NOT WIN32)
  add_test(NAME algorithms_on_mesa_compiler COMMAND algorithms_test --gtest_filter=*Denormals*:Halves*:*Loop*)
  set_tests_properties(algorithms_on_mesa_compiler PROPERTIES LABELS mesa ENVIRONMENT
    "OCL_ICD_VENDORS=rusticl.icd;RUSTICL_ENABLE=llvmpipe;TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/mesa")
  add_test(NAME algorithms_under_oclgrind COMMAND algorithms_test --gtest_filter=EveryType/1.*)
  set_tests_properties(algorithms_under_oclgrind PROPERTIES
    ENVIRONMENT "OCL_ICD_VENDORS=${OCLGRIND_ICD};OCLGRIND_DATA_RACES=1;OCLGRIND_NUM_THREADS=1;TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/oclgrind"
    FAIL_REGULAR_EXPRESSION "Invalid |data race|divergence|FATAL")
endif()

find_package(Boost REQUIRED)
tandem_test(interop_test SOURCES interop_test.cpp
  LIBRARIES Tandem::tandem Boost::boost OpenCL::OpenCL ENVIRONMENT ${two_devices})
target_compile_definitions(interop_test PRIVATE
  CL_TARGET_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120 CL_HPP_MINIMUM_OPENCL_VERSION=120
  CL_HPP_ENABLE_EXCEPTIONS BOOST_COMPUTE_THREAD_SAFE BOOST_COMPUTE_HAVE_THREAD_LOCAL)

find_package(CLBlast QUIET)
if(CLBlast_FOUND)
  # Optimised, and for two kinds of device, CLBlast's kernels take half a minute to compile.
  # It appends its own options with no space.
  set(unoptimised "CLBLAST_BUILD_OPTIONS=-cl-opt-disable ")
  tandem_test(gemm_test SOURCES gemm_test.cpp LIBRARIES Tandem::gemm
    ENVIRONMENT "POCL_DEVICES=pthread pthread" OCL_ICD_VENDORS=pocl.icd "${unoptimised}"
                GTEST_FILTER=-Objections.*)
  if(COMMAND tandem_emulate)
    add_test(NAME gemm_on_a_cpu_and_a_gpu COMMAND gemm_test --gtest_filter=Objections.*)
    set_property(TEST gemm_on_a_cpu_and_a_gpu PROPERTY ENVIRONMENT "${unoptimised}"
      TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/gemm)
    tandem_emulate(gemm_on_a_cpu_and_a_gpu MACHINE ${CMAKE_CURRENT_SOURCE_DIR}/cpu_and_narrow_gpu.json)
  endif()
endif()
