# Needs no MPI, and so can be simulated.
tandem_module(tandem_rank_schedule rank_devices.cpp rank_scheduler.cpp)

# A library of its own, so that only programs which run on several machines need MPI.
add_library(tandem_mpi STATIC
  agreement.cpp launch_report.cpp algorithms.cpp call.cpp cluster.cpp copies.cpp distributed.cpp exchange.cpp
  follower.cpp launch.cpp leader.cpp network.cpp part.cpp root_plan.cpp distributed_state.cpp state.cpp
  $<TARGET_OBJECTS:tandem_rank_schedule>)
add_library(Tandem::mpi ALIAS tandem_mpi)
# A shared Tandem keeps these to itself.
if(BUILD_SHARED_LIBS)
  target_sources(tandem_mpi PRIVATE $<TARGET_OBJECTS:tandem_schedule>
    ../memory/byte_set.cpp ../memory/copy_team.cpp ../memory/host_pixels.cpp ../memory/merge.cpp)
endif()
target_include_directories(tandem_mpi
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR}/engine)
# Without MPI's old C++ bindings.
target_compile_definitions(tandem_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(tandem_mpi PUBLIC tandem MPI::MPI_CXX
                      PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only> Threads::Threads)
set_target_properties(tandem_mpi PROPERTIES EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON)
install(TARGETS tandem_mpi EXPORT TandemTargets)
install(DIRECTORY include/ TYPE INCLUDE)
