# The installation, which names no absolute path of its own and so can be moved.
include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME spardial)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/spardial")

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/spardial" TYPE INCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/spardial")
install(TARGETS spardial EXPORT spardial)
# Not exported: the runtime opens it, and nothing links it.
install(TARGETS spardial-compiler LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
if(SPARDIAL_BUILD_COMMAND)
  install(TARGETS spardial-command)
endif()

install(EXPORT spardial NAMESPACE spardial:: FILE spardial-targets.cmake
        DESTINATION "${package_folder}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/spardial-config-version.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(FILES "${CMAKE_CURRENT_LIST_DIR}/spardial-config.cmake"
              "${PROJECT_BINARY_DIR}/spardial-config-version.cmake"
        DESTINATION "${package_folder}")
