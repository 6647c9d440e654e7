find_package(benchmark QUIET)
if(SPARDIAL_CUDA_INCLUDE_DIR AND TARGET benchmark::benchmark)
  find_program(SPARDIAL_NVCC nvcc HINTS "${SPARDIAL_CUDA_INCLUDE_DIR}/../bin")
endif()
if(NOT SPARDIAL_NVCC)
  message(STATUS "The CUDA Toolkit or Google Benchmark was not found: no spardial-bench-gpu")
  add_skipped_run(bench-gpu-answers "the CUDA Toolkit or Google Benchmark was not found")
  return()
endif()

# At configuration, so that the linters find the header without a build.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS peer_kernels.cu)
set(header "${CMAKE_CURRENT_BINARY_DIR}/peer_kernels.hpp")
if("${CMAKE_CURRENT_SOURCE_DIR}/peer_kernels.cu" IS_NEWER_THAN "${header}")
  execute_process(COMMAND "${SPARDIAL_NVCC}" -ptx -arch=compute_80 -allow-unsupported-compiler
                          "${CMAKE_CURRENT_SOURCE_DIR}/peer_kernels.cu" -o peer_kernels.ptx
                  WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(WARNING "${SPARDIAL_NVCC} failed: no spardial-bench-gpu")
    add_skipped_run(bench-gpu-answers "${SPARDIAL_NVCC} failed")
    return()
  endif()
  file(READ "${CMAKE_CURRENT_BINARY_DIR}/peer_kernels.ptx" ptx)
  # A driver refuses a version newer than itself, and these kernels need nothing new.
  string(REGEX REPLACE "\\.version [0-9.]+" ".version 7.0" ptx "${ptx}")
  file(WRITE "${header}" "#pragma once\ninline constexpr char peer_kernels_ptx[] = R\"(${ptx})\";\n")
endif()

# It runs on another machine, so it cannot link spardial-comparison, which is tuned to this one.
add_executable(spardial-bench-gpu
  cases.cpp cusparse_peer.cpp main.cpp ../support/assembly.cpp ../support/generators.cpp
  ../support/inputs.cpp ../support/machine.cpp ../support/reporter.cpp ../support/timer.cpp)
target_include_directories(spardial-bench-gpu PRIVATE .. "${PROJECT_SOURCE_DIR}/tests")
target_include_directories(spardial-bench-gpu SYSTEM PRIVATE "${SPARDIAL_CUDA_INCLUDE_DIR}"
                                                             "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(spardial-bench-gpu PRIVATE SPARDIAL_DATA_DIR="${SPARDIAL_DATA_DIR}")
target_compile_options(spardial-bench-gpu PRIVATE -O1)
target_link_libraries(spardial-bench-gpu PRIVATE spardial::spardial benchmark::benchmark
                                                 ${CMAKE_DL_LIBS})
add_dependencies(spardial-bench-gpu spardial-cuda-double)
spardial_warnings(spardial-bench-gpu)
spardial_unity_build(spardial-bench-gpu)

add_run(bench-gpu-answers "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/cuda-double"
        COMMAND spardial-bench-gpu --check_only)
