find_package(Eigen3 QUIET NO_MODULE)
if(NOT TARGET Eigen3::Eigen)
  message(STATUS "Eigen was not found: no benchmarks and no demo")
  return()
endif()

# What the benchmarks share with the demo. Its options put Eigen at its best on one thread, in
# every build type.
add_library(spardial-comparison STATIC
  inputs.cpp machine.cpp plain_loops.cpp sparse_answers.cpp timer.cpp)
target_include_directories(spardial-comparison PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(spardial-comparison PUBLIC spardial::spardial Eigen3::Eigen)
target_compile_definitions(spardial-comparison PUBLIC NDEBUG EIGEN_DONT_PARALLELIZE)
target_compile_options(spardial-comparison PUBLIC -O3)
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native SPARDIAL_HAS_MARCH_NATIVE)
if(SPARDIAL_HAS_MARCH_NATIVE)
  target_compile_options(spardial-comparison PUBLIC -march=native)
endif()
spardial_warnings(spardial-comparison)

add_custom_target(spardial-bench-build-time
  COMMAND ${CMAKE_COMMAND}
          -DCOMPILER=${CMAKE_CXX_COMPILER}
          -DSPARDIAL_INCLUDE=${PROJECT_SOURCE_DIR}/include
          "-DEIGEN_INCLUDE=$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/build_time/compare.cmake
  USES_TERMINAL VERBATIM)

find_package(Threads REQUIRED)
add_executable(spardial-bench-growth growth_main.cpp growth_cases.cpp live_bytes.cpp)
target_link_libraries(spardial-bench-growth PRIVATE spardial-comparison Threads::Threads)
spardial_warnings(spardial-bench-growth)

add_test(NAME bench-growth-answers COMMAND spardial-bench-growth --small=300 --check_only)

find_package(benchmark QUIET)
if(NOT TARGET benchmark::benchmark)
  message(STATUS "Google Benchmark was not found: no spardial-bench")
  return()
endif()

add_executable(spardial-bench main.cpp reporter.cpp call_cases.cpp dense_cases.cpp fusion_cases.cpp
  kernel_cases.cpp sparse_result_cases.cpp thread_cases.cpp)
target_link_libraries(spardial-bench PRIVATE spardial-comparison benchmark::benchmark)
target_compile_definitions(spardial-bench PRIVATE SPARDIAL_DATA_DIR="${SPARDIAL_DATA_DIR}")
spardial_warnings(spardial-bench)
include(mkl.cmake)

add_test(NAME bench-answers COMMAND spardial-bench --generated --check_only)
