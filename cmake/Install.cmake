# What `cmake --install` puts in a prefix, and how find_package(Tandem) and pkg-config find it there.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tandem)
install(TARGETS tandem EXPORT TandemTargets)
install(DIRECTORY engine/include/ platform/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT TandemTargets NAMESPACE Tandem:: DESTINATION ${package_folder})

# Builds what is installed, and no sample or test.
add_custom_target(tandem_products)
foreach(product tandem tandem_cli tandem_icd tandem_mpi)
  if(TARGET ${product})
    add_dependencies(tandem_products ${product})
  endif()
endforeach()

configure_package_config_file(cmake/TandemConfig.cmake.in TandemConfig.cmake
                              INSTALL_DESTINATION ${package_folder})
# A project that asks for an earlier version can be compiled with this one.
write_basic_package_version_file(TandemConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/TandemConfig.cmake ${PROJECT_BINARY_DIR}/TandemConfigVersion.cmake
        DESTINATION ${package_folder})

# A static library leaves its own dependencies to the program that links it.
if(BUILD_SHARED_LIBS)
  set(pc_cflags -DTANDEM_SHARED)
else()
  if(WIN32)
    set(pc_libs "-pthread -ldxgi -lsetupapi")
  else()
    set(pc_libs "-pthread -ldl")
  endif()
  if(TANDEM_BUILD_OPENMP)
    string(APPEND pc_libs " ${OpenMP_CXX_FLAGS}")
  endif()
endif()
set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_headers ${pc_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tandem.pc.in tandem.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tandem.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
