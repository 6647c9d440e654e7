# The installation, which names no absolute path of its own and so can be moved.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/spardial")

# A program written for an earlier version builds with this one.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/spardial-config-version.cmake"
                                 COMPATIBILITY SameMajorVersion)

file(RELATIVE_PATH headers_from_pc "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/spardial.pc.in" spardial.pc @ONLY)

# The arguments name the components, and may end with EXCLUDE_FROM_ALL.
function(spardial_install runtime compiler development)
  install(TARGETS spardial LIBRARY COMPONENT ${runtime} NAMELINK_COMPONENT ${development} ${ARGN})
  install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/spardial"
          COMPONENT ${runtime} ${ARGN})

  # The runtime looks for both beside itself.
  install(TARGETS spardial-compiler spardial-runner DESTINATION "${CMAKE_INSTALL_LIBDIR}"
          COMPONENT ${compiler} ${ARGN})
  if(SPARDIAL_BUILD_COMMAND)
    install(TARGETS spardial-command COMPONENT ${compiler} ${ARGN})
    install(EXPORT spardial-command NAMESPACE spardial:: DESTINATION "${package_folder}"
            COMPONENT ${compiler} ${ARGN})
  endif()

  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/spardial" TYPE INCLUDE
          COMPONENT ${development} ${ARGN})
  install(EXPORT spardial NAMESPACE spardial:: FILE spardial-targets.cmake
          DESTINATION "${package_folder}" COMPONENT ${development} ${ARGN})
  install(FILES "${PROJECT_SOURCE_DIR}/cmake/spardial-config.cmake"
                "${PROJECT_SOURCE_DIR}/cmake/spardial-bundle.cmake"
                "${PROJECT_SOURCE_DIR}/cmake/linked_bundle.cpp.in"
                "${PROJECT_BINARY_DIR}/spardial-config-version.cmake"
          DESTINATION "${package_folder}" COMPONENT ${development} ${ARGN})
  install(FILES "${PROJECT_BINARY_DIR}/spardial.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig"
          COMPONENT ${development} ${ARGN})
endfunction()

spardial_install(spardial-runtime spardial-compiler spardial-dev)

# The component `spardial` is all three. A target joins an export set only once, so that is here.
spardial_install(spardial spardial spardial EXCLUDE_FROM_ALL)
install(TARGETS spardial EXPORT spardial COMPONENT spardial EXCLUDE_FROM_ALL)
if(SPARDIAL_BUILD_COMMAND)
  install(TARGETS spardial-command EXPORT spardial-command COMPONENT spardial EXCLUDE_FROM_ALL)
endif()
