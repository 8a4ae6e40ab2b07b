# How tests start ranks: as any user, more of them than there are cores, and on this host alone.
set(tandem_mpi_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_osc=sm
  OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
  # Or Open MPI would load every OpenCL driver, and look for displays, to describe the host.
  HWLOC_COMPONENTS=-opencl,-gl)

# tandem_mpi_test(<name> <ranks> <program> <argument>...)
function(tandem_mpi_test name ranks program)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "${tandem_mpi_environment};TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache/${name}")
endfunction()
