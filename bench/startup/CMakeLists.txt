find_package(Eigen3 QUIET NO_MODULE)
find_package(Python3 QUIET COMPONENTS Interpreter)
if(NOT TARGET Eigen3::Eigen OR NOT TARGET Python3::Interpreter)
  add_skipped_run(bench-startup-answers "Eigen or Python was not found")
  return()
endif()

# The first two are the programs whose build times are compared.
add_executable(spardial-first-product ../build_time/with_spardial.cpp)
add_executable(spardial-first-product-eigen ../build_time/with_eigen.cpp)
add_executable(spardial-first-calls first_calls.cpp)
target_link_libraries(spardial-first-product PRIVATE spardial::spardial)
target_link_libraries(spardial-first-product-eigen PRIVATE Eigen3::Eigen)
target_link_libraries(spardial-first-calls PRIVATE spardial::spardial)
target_compile_options(spardial-first-calls PRIVATE -O0)
spardial_warnings(spardial-first-calls)

set(compare "$<TARGET_FILE:Python3::Interpreter>" "${CMAKE_CURRENT_SOURCE_DIR}/compare.py"
            "$<TARGET_FILE:spardial-first-product>" "$<TARGET_FILE:spardial-first-product-eigen>"
            "$<TARGET_FILE:spardial-first-calls>" "$<TARGET_FILE:spardial>")
add_custom_target(spardial-bench-startup COMMAND ${compare} USES_TERMINAL VERBATIM)
add_run(bench-startup-answers COMMAND ${compare} --rounds 1)
