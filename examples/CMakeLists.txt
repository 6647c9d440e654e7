# add_example(NAME EXPECTED [library]...): NAME.cpp, whose output must match the expression EXPECTED.
function(add_example name expected)
  add_executable(spardial-example-${name} ${name}.cpp)
  target_link_libraries(spardial-example-${name} PRIVATE spardial::spardial ${ARGN})
  target_compile_options(spardial-example-${name} PRIVATE -O0)
  spardial_warnings(spardial-example-${name})
  add_run(example-${name} COMMAND spardial-example-${name})
  set_tests_properties(example-${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

# The expected numbers are NumPy's, from the same formulas on dense matrices.
add_example(gcn "2: 0.482 0.11[34] 0.404\n3: 0.210 0.126 0.663\n4: 0.175 0.135 0.690")
add_example(gat "2: -1.649 -1.393 -1.363\n3: -0.675 0.100 -1.723\n4: -1.207 0.212 -2.065")
add_example(gpu "on [^\n]*: 1.712\n$")
add_example(heat "10 steps the centre is at 0.3691\n.*20 steps the centre is at 0.5286")
add_example(neighbours "0.581  the dough rises[a-z ]* -> warm bread.*0.269  the solver iterates[a-z ]* -> a sparse")
add_example(pruned_layers "3272 of 16384 and 156 of 768.*1: -16.511 -47.728 -9.530 -25.605")

if(SPARDIAL_BUILD_COMMAND)
  add_example(ahead_of_time "starts with 1.5. kernels built in: 1, compiled now: 0")
  spardial_add_bundle(spardial-example-kernels KERNELS ahead_of_time.kernels
                      LINK_INTO spardial-example-ahead_of_time)
  set_property(TEST example-ahead_of_time APPEND PROPERTY ENVIRONMENT SPARDIAL_JIT=off)
endif()

add_subdirectory(jobs)

# The demo borrows the benchmarks' timer and Eigen peers, so it needs Eigen.
find_package(Eigen3 QUIET NO_MODULE)
if(NOT TARGET Eigen3::Eigen)
  return()
endif()

add_example(eigen_interop "A x:  0 -1  6\nA A x:  1 -8 13" Eigen3::Eigen)

add_executable(spardial-demo demo.cpp)
target_link_libraries(spardial-demo PRIVATE spardial-comparison)
spardial_warnings(spardial-demo)

add_run(demo COMMAND spardial-demo)
