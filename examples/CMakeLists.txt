# The demo borrows the benchmarks' timer and Eigen peers, so it needs Eigen.
find_package(Eigen3 QUIET NO_MODULE)
if(NOT TARGET Eigen3::Eigen)
  return()
endif()

add_executable(spardial-demo demo.cpp)
target_link_libraries(spardial-demo PRIVATE spardial-comparison)
spardial_warnings(spardial-demo)

add_test(NAME demo COMMAND spardial-demo)
