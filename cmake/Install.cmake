# What `cmake --install` puts in a prefix, and how find_package(Tandem) finds it there.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tandem)
install(TARGETS tandem EXPORT TandemTargets)
install(DIRECTORY engine/include/ platform/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT TandemTargets NAMESPACE Tandem:: DESTINATION ${package_folder})

configure_package_config_file(cmake/TandemConfig.cmake.in TandemConfig.cmake
                              INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(TandemConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/TandemConfig.cmake ${PROJECT_BINARY_DIR}/TandemConfigVersion.cmake
        DESTINATION ${package_folder})
