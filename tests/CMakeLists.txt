find_package(Catch2 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

add_library(spardial-test-cache OBJECT support/private_cache.cpp)
target_compile_definitions(spardial-test-cache PRIVATE SPARDIAL_TEST_CACHE="${SPARDIAL_TEST_CACHE}")

add_library(spardial-test-allocations OBJECT support/allocations.cpp)
spardial_warnings(spardial-test-allocations)

add_library(spardial-test-main STATIC support/main.cpp)
target_include_directories(spardial-test-main PUBLIC .)
target_compile_definitions(spardial-test-main PUBLIC SPARDIAL_CATCH_VERSION=${Catch2_VERSION_MAJOR}
                                                     SPARDIAL_DATA_DIR="${SPARDIAL_DATA_DIR}")
# The time of a test goes into kernels and the library, and that of its build into templates.
target_compile_options(spardial-test-main PUBLIC -O0)
target_link_libraries(spardial-test-main PUBLIC spardial::spardial Threads::Threads
  $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)

function(add_catch_program folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(spardial-test-${folder} ${sources})
  target_link_libraries(spardial-test-${folder} PRIVATE spardial-test-main spardial-test-cache ${ARGN})
  spardial_warnings(spardial-test-${folder})
  spardial_unity_build(spardial-test-${folder})
endfunction()

add_catch_program(headers Eigen3::Eigen)
# Unoptimised, its references take two minutes in each of five runs.
set_source_files_properties(headers/eigen_matrices_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
add_catch_program(algorithms Eigen3::Eigen)
add_catch_program(io spardial-test-allocations ZLIB::ZLIB)
add_catch_program(runtime spardial-test-allocations OpenMP::OpenMP_CXX)

file(GLOB random_sources CONFIGURE_DEPENDS random/*.cpp)
add_executable(spardial-random-expressions ${random_sources})
target_include_directories(spardial-random-expressions PRIVATE .)
target_compile_options(spardial-random-expressions PRIVATE -O1)
target_link_libraries(spardial-random-expressions PRIVATE spardial::spardial spardial-test-cache
                                                          spardial-test-allocations Threads::Threads)
spardial_warnings(spardial-random-expressions)
spardial_unity_build(spardial-random-expressions)

# add_run(NAME [variable=value] COMMAND program arguments...)
function(add_run name)
  cmake_parse_arguments(PARSE_ARGV 1 run "" "" COMMAND)
  add_test(NAME ${name} COMMAND ${run_COMMAND})
  # Tests run side by side, where a waiting thread that spins takes a core from another test.
  set(variables OMP_WAIT_POLICY=passive ${run_UNPARSED_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${variables}")
endfunction()

add_run(runtime COMMAND spardial-test-runtime)
add_run(runtime-general SPARDIAL_SCHEDULES=off COMMAND spardial-test-runtime)
add_run(runtime-slow COMMAND spardial-test-runtime "[slow]")
add_run(headers COMMAND spardial-test-headers)
add_run(headers-general SPARDIAL_SCHEDULES=off COMMAND spardial-test-headers)
add_run(io COMMAND spardial-test-io)
add_run(algorithms COMMAND spardial-test-algorithms)
add_run(algorithms-general SPARDIAL_SCHEDULES=off
        COMMAND spardial-test-algorithms "[one_pass],[triangular]")
add_run(random COMMAND spardial-random-expressions --cases 300)
add_run(random-allocations COMMAND spardial-random-expressions --cases 80 --fail-allocations)
add_run(random-endurance COMMAND spardial-random-expressions --cases 200 --endure 100000)
set_tests_properties(random-allocations random-endurance PROPERTIES DEPENDS random)
add_run(random-general SPARDIAL_SCHEDULES=off
        COMMAND spardial-random-expressions --seed 1001 --cases 150)

set(cpus portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND cpus avx2 avx512)
endif()
foreach(cpu IN LISTS cpus)
  add_run(kernels-${cpu} SPARDIAL_CPU=${cpu} COMMAND spardial-test-runtime "[kernels]")
  add_run(matrices-${cpu} SPARDIAL_CPU=${cpu} COMMAND spardial-test-headers "[eigen][data]")
  # Catch2 may break the library's message at any space.
  string(REPLACE " " "[ \n]+" refusal "which this CPU cannot run")
  set_tests_properties(kernels-${cpu} matrices-${cpu} PROPERTIES
                       SKIP_REGULAR_EXPRESSION "${refusal}")
endforeach()

add_subdirectory(cuda)
add_subdirectory(devices)
add_subdirectory(docs)
add_subdirectory(sanitized)
add_subdirectory(fuzz)
add_subdirectory(petsc)
include("${PROJECT_SOURCE_DIR}/cmake/misuse_tests.cmake")
if(SPARDIAL_BUILD_COMMAND)
  include("${PROJECT_SOURCE_DIR}/cmake/lit_tests.cmake")
  add_subdirectory(cli)
  add_subdirectory(deployment)
  add_subdirectory(package)
endif()
if(SPARDIAL_BUILD_PYTHON)
  add_subdirectory(python)
endif()

# Never built. It gives clang-tidy the flags of the files that only scripts compile.
add_library(spardial-lint-only OBJECT EXCLUDE_FROM_ALL misuse/misuse.cpp)
target_link_libraries(spardial-lint-only PRIVATE spardial::spardial Eigen3::Eigen)
