# These tests call functions that the library hides, so they link its objects instead.
add_executable(spardial-test-conversions conversions_test.cpp index_scans_test.cpp
                                         ../../support/main.cpp)
target_include_directories(spardial-test-conversions PRIVATE ../..)
target_compile_definitions(spardial-test-conversions PRIVATE
                           SPARDIAL_CATCH_VERSION=${Catch2_VERSION_MAJOR})
# The reference sorts large matrices, which is slow unoptimised.
target_compile_options(spardial-test-conversions PRIVATE -O1)
target_link_libraries(spardial-test-conversions PRIVATE spardial-storage spardial-support
                                                        spardial-test-allocations Catch2::Catch2)
spardial_warnings(spardial-test-conversions)
set_source_files_properties(../../support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_run(conversions QUICK COMMAND spardial-test-conversions)
