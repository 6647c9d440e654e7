# The runtime once more, under AddressSanitizer and UBSan. Preloaded, it takes the library's place
# in test programs that are built already. The preset `sanitizers` covers the rest, slowly.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
spardial_copy_folders(spardial-sanitized-runtime ${SPARDIAL_LIBRARY_FOLDERS})
target_compile_definitions(spardial-sanitized-runtime PUBLIC _GLIBCXX_ASSERTIONS)
# Compiling instrumented code takes longer than the tests do. A null pointer faults anyway.
set(quicker -O0 -fno-sanitize=null,vptr --param=asan-instrumentation-with-call-threshold=0)
target_compile_options(spardial-sanitized-runtime PUBLIC ${sanitizers}
                       "$<$<CXX_COMPILER_ID:GNU>:${quicker}>")
target_link_options(spardial-sanitized-runtime PUBLIC ${sanitizers})
set_target_properties(spardial-sanitized-runtime PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden)

# Clang's runtime is static unless asked otherwise, and cannot be preloaded.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR CMAKE_CXX_FLAGS MATCHES -fsanitize)
  add_skipped_run(sanitized "a preloaded copy needs g++, and a build without sanitizers")
  return()
endif()

add_library(spardial-sanitized SHARED "${PROJECT_SOURCE_DIR}/src/precompiled/embedded.cpp")
target_link_libraries(spardial-sanitized PRIVATE spardial-sanitized-runtime)
target_link_options(spardial-sanitized PRIVATE
                    "LINKER:-soname,$<TARGET_SONAME_FILE_NAME:spardial>")
set_target_properties(spardial-sanitized PROPERTIES NO_SONAME ON EXPORT_COMPILE_COMMANDS OFF)

execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libasan.so
                OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)

# add_sanitized_run(NAME PLAIN_RUN program arguments...). The plain run has compiled its kernels.
function(add_sanitized_run name plain program)
  add_run(sanitized-${name} ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
          COMMAND "${CMAKE_COMMAND}" -E env
                  "LD_PRELOAD=${sanitizer_runtime}:$<TARGET_FILE:spardial-sanitized>"
                  "$<TARGET_FILE:${program}>" ${ARGN})
  set_tests_properties(sanitized-${name} PROPERTIES DEPENDS ${plain})
endfunction()

add_sanitized_run(io io spardial-test-io "~[large]~[.]")
add_sanitized_run(headers headers spardial-test-headers "~[data]~[.]")
add_sanitized_run(runtime runtime spardial-test-runtime "[arithmetic],[entries],[optimize]~[kernels],[limits],[sizes]~[slow]")
add_sanitized_run(random random spardial-random-expressions --cases 300)
add_sanitized_run(allocations random spardial-random-expressions --seed 101 --cases 20 --fail-allocations)
