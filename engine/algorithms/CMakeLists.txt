tandem_module(tandem_algorithms
  compact.cpp conversions.cpp exact_sum.cpp histogram.cpp merge.cpp min_max.cpp operators.cpp
  pass.cpp populate.cpp program_cache.cpp query.cpp radix_sort.cpp reduce.cpp reduce_axis.cpp
  scalars.cpp scan.cpp slots.cpp sort.cpp source.cpp store.cpp tuning.cpp)
target_link_libraries(tandem_algorithms PUBLIC tandem_platform)
foreach(kernel combine compact group histogram look_back_scan merge_sort min_max misfit onesweep query
               radix_sort random rank reduce reduce_axis scan sort_keys store sum)
  tandem_embed(tandem_algorithms ${PROJECT_SOURCE_DIR}/cl_kernels/algorithms/${kernel}.cl)
endforeach()

target_sources(tandem_algorithms PRIVATE clblast.cpp gemm.cpp)
# Matrix products are in the library itself. Projects may still name them by this target.
add_library(tandem_gemm INTERFACE)
add_library(Tandem::gemm ALIAS tandem_gemm)
target_link_libraries(tandem_gemm INTERFACE tandem)
set_target_properties(tandem_gemm PROPERTIES EXPORT_NAME gemm)
install(TARGETS tandem_gemm EXPORT TandemTargets)
