add_library(sample_support STATIC sample.cpp)
target_link_libraries(sample_support PUBLIC fmt::fmt)
# The host's Mandelbrot must round as the kernel does.
target_compile_options(sample_support PUBLIC $<$<CXX_COMPILER_ID:GNU,Clang>:-ffp-contract=off>)

# tandem_sample(<name> <kernel> <size>): a program, and a test that runs it at that size.
function(tandem_sample name kernel size)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Tandem::tandem sample_support)
  tandem_embed(${name} ${PROJECT_SOURCE_DIR}/cl_kernels/${kernel}.cl)
  add_test(NAME sample_${name} COMMAND ${name} ${size})
  set_property(TEST sample_${name} PROPERTY ENVIRONMENT
    "POCL_DEVICES=pthread basic" "TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/samples")
endfunction()

if(TANDEM_BUILD_TESTS)
  enable_testing()
endif()
tandem_sample(vector_sum vector_add 100003)
tandem_sample(track_length great_circle 50021)
tandem_sample(option_pricing black_scholes 20011)
tandem_sample(fixed_point fixed_point 20011)
tandem_sample(mandelbrot mandelbrot 250)
tandem_sample(heat heat 61)
tandem_sample(nbody nbody 509)
tandem_sample(larger_than_memory vector_add 32)
tandem_sample(ray_tracer ../benchmarks/programs/raytracer 61)

add_executable(plain_opencl plain_opencl.cpp)
target_link_libraries(plain_opencl PRIVATE OpenCL::OpenCL sample_support)
tandem_embed(plain_opencl ../benchmarks/programs/raytracer.cl)

if(TANDEM_BUILD_MPI AND TANDEM_BUILD_OPENMP)
  find_package(OpenMP REQUIRED)
  add_executable(three_ways three_ways.cpp)
  target_link_libraries(three_ways PRIVATE Tandem::mpi OpenMP::OpenMP_CXX sample_support)
  tandem_embed(three_ways ${PROJECT_SOURCE_DIR}/cl_kernels/fixed_point.cl)
  tandem_mpi_test(sample_three_ways 2 three_ways 20011)
  set_property(TEST sample_three_ways APPEND PROPERTY ENVIRONMENT
    "POCL_DEVICES=pthread basic" OCL_ICD_VENDORS=pocl.icd)
endif()
