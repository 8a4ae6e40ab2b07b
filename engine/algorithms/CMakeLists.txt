tandem_module(tandem_algorithms
  compact.cpp conversions.cpp exact_sum.cpp histogram.cpp merge.cpp min_max.cpp operators.cpp
  pass.cpp query.cpp reduce.cpp scalars.cpp sort.cpp source.cpp store.cpp tuning.cpp)
target_link_libraries(tandem_algorithms PUBLIC tandem_platform)
foreach(kernel combine compact group histogram min_max misfit query radix_sort random rank
               reduce scan store sum)
  tandem_embed(tandem_algorithms ${PROJECT_SOURCE_DIR}/cl_kernels/algorithms/${kernel}.cl)
endforeach()

# A library of its own, so that only programs which multiply matrices need CLBlast.
tandem_part(GEMM "Matrix products" AUTO CLBlast)
if(TANDEM_BUILD_GEMM)
  add_library(tandem_gemm STATIC gemm.cpp)
  add_library(Tandem::gemm ALIAS tandem_gemm)
  target_include_directories(tandem_gemm PRIVATE ${PROJECT_SOURCE_DIR}/engine)
  target_compile_definitions(tandem_gemm PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_link_libraries(tandem_gemm PUBLIC tandem PRIVATE clblast fmt::fmt)
  set_target_properties(tandem_gemm PROPERTIES EXPORT_NAME gemm POSITION_INDEPENDENT_CODE ON)
  install(TARGETS tandem_gemm EXPORT TandemTargets)
endif()
