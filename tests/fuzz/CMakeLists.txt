# The fuzzer's targets. With any compiler, a test feeds them the inputs that are kept.
set(command "${PROJECT_SOURCE_DIR}/src/cli")
add_library(spardial-fuzz-targets OBJECT targets.cpp einsum_targets.cpp file_targets.cpp
            kernel_targets.cpp ${command}/formats.cpp ${command}/indices.cpp ${command}/placeholders.cpp)
target_link_libraries(spardial-fuzz-targets PUBLIC spardial-sanitized-runtime)
spardial_warnings(spardial-fuzz-targets)
spardial_unity_build(spardial-fuzz-targets)

add_executable(spardial-fuzz-replay replay.cpp)
target_link_libraries(spardial-fuzz-replay PRIVATE spardial-fuzz-targets spardial-sanitized-runtime)
spardial_warnings(spardial-fuzz-replay)
add_run(fuzz-inputs
        COMMAND "${CMAKE_COMMAND}" -E env "SPARDIAL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache"
                "$<TARGET_FILE:spardial-fuzz-replay>" "${CMAKE_CURRENT_SOURCE_DIR}/inputs")

add_executable(spardial-fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(spardial-fuzzer PRIVATE spardial-fuzz-targets spardial-sanitized-runtime)
target_link_options(spardial-fuzzer PRIVATE -fsanitize=fuzzer)
