find_package(Catch2 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

add_library(spardial-test-main STATIC support/main.cpp)
target_include_directories(spardial-test-main PUBLIC .)
target_compile_definitions(spardial-test-main PUBLIC SPARDIAL_CATCH_VERSION=${Catch2_VERSION_MAJOR}
                                                     SPARDIAL_DATA_DIR="${SPARDIAL_DATA_DIR}")
# The time of a test goes into kernels and the library, and that of its build into templates.
target_compile_options(spardial-test-main PUBLIC -O0)
target_link_libraries(spardial-test-main PUBLIC spardial::spardial Threads::Threads
  $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)

function(add_catch_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(spardial-test-${folder} ${sources})
  target_link_libraries(spardial-test-${folder} PRIVATE spardial-test-main ${ARGN})
  spardial_warnings(spardial-test-${folder})
  add_test(NAME ${folder} COMMAND spardial-test-${folder})
endfunction()

add_catch_tests(headers Eigen3::Eigen)
add_catch_tests(io ZLIB::ZLIB)
add_catch_tests(runtime OpenMP::OpenMP_CXX)

file(GLOB random_sources CONFIGURE_DEPENDS random/*.cpp)
add_executable(spardial-random-expressions ${random_sources})
target_include_directories(spardial-random-expressions PRIVATE .)
target_compile_options(spardial-random-expressions PRIVATE -O1)
target_link_libraries(spardial-random-expressions PRIVATE spardial::spardial Threads::Threads)
spardial_warnings(spardial-random-expressions)
