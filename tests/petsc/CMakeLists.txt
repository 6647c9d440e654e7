if(NOT TARGET spardial-petsc)
  add_skipped_run(petsc "PETSc 3.18 with MPI was not found")
  return()
endif()
target_link_libraries(spardial-snippets INTERFACE spardial-petsc)

add_executable(spardial-test-petsc products.cpp)
target_compile_options(spardial-test-petsc PRIVATE -O0)
target_link_libraries(spardial-test-petsc PRIVATE spardial-petsc)
spardial_warnings(spardial-test-petsc)

# Four ranks race to fill an empty cache, in which the later runs must find every kernel.
set(cache "${CMAKE_CURRENT_BINARY_DIR}/kernel-cache")
add_run(petsc-empty-cache COMMAND ${CMAKE_COMMAND} -E rm -rf "${cache}")
add_mpi_test(petsc-4-ranks 4 spardial-test-petsc)
add_mpi_test(petsc-4-ranks-cached 4 spardial-test-petsc -expect_cached)
add_mpi_test(petsc-2-ranks 2 spardial-test-petsc -expect_cached)
add_mpi_test(petsc-1-rank 1 spardial-test-petsc -expect_cached)
set_tests_properties(petsc-empty-cache PROPERTIES FIXTURES_SETUP petsc-empty)
set_tests_properties(petsc-4-ranks PROPERTIES FIXTURES_REQUIRED petsc-empty
                                              FIXTURES_SETUP petsc-filled)
set(later petsc-4-ranks-cached petsc-2-ranks petsc-1-rank)
set_tests_properties(${later} PROPERTIES FIXTURES_REQUIRED petsc-filled)
set_property(TEST petsc-4-ranks ${later} APPEND PROPERTY ENVIRONMENT "SPARDIAL_CACHE_DIR=${cache}")
