add_executable(spardial-bench-grid
  cells.cpp digest.cpp main.cpp matrices.cpp options.cpp problem.cpp report.cpp)
spardial_unity_build(spardial-bench-grid)

# The sides take most of the time to compile, so they stay out of the unity build.
set(sides eigen_double.cpp eigen_types.cpp own_formats.cpp own_statements.cpp own_types.cpp)
target_sources(spardial-bench-grid PRIVATE ${sides})
set_source_files_properties(${sides} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These sides only call kernels that take microseconds, so optimising them gains nothing.
set_source_files_properties(own_formats.cpp own_types.cpp PROPERTIES COMPILE_OPTIONS -O1)

target_link_libraries(spardial-bench-grid PRIVATE spardial-comparison)
target_compile_definitions(spardial-bench-grid PRIVATE SPARDIAL_DATA_DIR="${SPARDIAL_DATA_DIR}")
spardial_warnings(spardial-bench-grid)

add_run(bench-grid-answers COMMAND spardial-bench-grid --check)
