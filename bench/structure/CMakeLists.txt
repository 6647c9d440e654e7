# Its peers are Python's, so bench/python/run_structure.py loads it and takes the turns.
add_library(spardial-bench-structure MODULE statements.cpp)
target_link_libraries(spardial-bench-structure PRIVATE spardial::spardial Eigen3::Eigen)
target_compile_definitions(spardial-bench-structure PRIVATE NDEBUG)
target_compile_options(spardial-bench-structure PRIVATE -O2)
spardial_warnings(spardial-bench-structure)
