# Tests share a disk cache in the build folder, and never touch the user's. A rebuilt compiler has
# other keys, so no test meets a stale kernel.
set(SPARDIAL_TEST_CACHE "${PROJECT_BINARY_DIR}/kernel-cache")

# ctest reads the file before it runs any test of `folder`, or of the folders below it.
function(spardial_use_test_cache folder)
  set(script "${PROJECT_BINARY_DIR}/test_environment.cmake")
  file(CONFIGURE OUTPUT "${script}" @ONLY
       CONTENT "set(ENV{SPARDIAL_CACHE_DIR} \"@SPARDIAL_TEST_CACHE@\")\n")
  set_property(DIRECTORY "${folder}" APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
  get_property(below DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(subfolder IN LISTS below)
    spardial_use_test_cache("${subfolder}")
  endforeach()
endfunction()
