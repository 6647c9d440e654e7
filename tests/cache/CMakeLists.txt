# The tests that need processes of their own. Python starts them.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_program(SPARDIAL_MLIR_OPT NAMES mlir-opt mlir-opt-22 NAMES_PER_DIR HINTS ${llvm_tool_folders} REQUIRED)
find_library(SPARDIAL_LLVM_OPENMP NAMES libomp.so.5 omp HINTS "${PROJECT_SOURCE_DIR}/.cache/python/lib")
add_compile_options(-O0)

set(application_sources application.cpp expression_scenarios.cpp host_scenarios.cpp
                        kernel_scenarios.cpp process_scenarios.cpp)
add_executable(spardial-test-application ${application_sources})
target_link_libraries(spardial-test-application PRIVATE spardial::spardial OpenMP::OpenMP_CXX
                                                        Threads::Threads)
# LD_LIBRARY_PATH must be able to put another copy of the library in its place.
target_link_options(spardial-test-application PRIVATE LINKER:--enable-new-dtags)
add_library(spardial-test-constructor MODULE constructor.cpp)
target_link_options(spardial-test-application PRIVATE LINKER:--export-dynamic-symbol=run_in_constructor)
add_dependencies(spardial-test-application spardial-test-constructor)
spardial_unity_build(spardial-test-application)
add_library(spardial-test-guest MODULE guest.cpp)
target_link_libraries(spardial-test-guest PRIVATE spardial::spardial)
add_library(spardial-test-faulty-disk MODULE faulty_disk.cpp)
foreach(target application constructor guest faulty-disk)
  spardial_warnings(spardial-test-${target})
endforeach()

string(FIND "${CMAKE_CXX_FLAGS}" -fsanitize sanitizer_position)
set(is_sanitized "$<NOT:$<EQUAL:${sanitizer_position},-1>>")

# add_python_test(NAME MODULE APPLICATION [variable=value]...)
function(add_python_test name module application)
  add_run(${name} ${ARGN} "APPLICATION=$<TARGET_FILE:${application}>"
          "COMMAND=$<TARGET_FILE:spardial-command>" "LIBRARY=$<TARGET_SONAME_FILE:spardial>"
          "PLUGIN=$<TARGET_FILE:spardial-compiler>" "GUEST=$<TARGET_FILE:spardial-test-guest>"
          "FAULTY_DISK=$<TARGET_FILE:spardial-test-faulty-disk>"
          "CONSTRUCTOR=$<TARGET_FILE:spardial-test-constructor>"
          "RUNNER=$<TARGET_FILE:spardial-runner>"
          "MLIR_OPT=${SPARDIAL_MLIR_OPT}" "LLVM_OPENMP=${SPARDIAL_LLVM_OPENMP}"
          "PRECOMPILED=$<BOOL:${SPARDIAL_PRECOMPILE}>" "SANITIZED=${is_sanitized}"
          WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
          COMMAND "${Python3_EXECUTABLE}" -B -m unittest --verbose ${module})
endfunction()

foreach(topic cache bundles threads guest)
  add_python_test(deployment-${topic} test_${topic} spardial-test-application)
endforeach()

# The same application with the runtime inside it, both under ThreadSanitizer. LLVM stays as it is.
include(CheckLinkerFlag)
set(CMAKE_REQUIRED_QUIET ON)
check_linker_flag(CXX -fsanitize=thread SPARDIAL_HAS_THREAD_SANITIZER)
if(NOT SPARDIAL_HAS_THREAD_SANITIZER)
  add_skipped_run(deployment-races "ThreadSanitizer cannot be used with this compiler and these flags")
  return()
endif()

set(folders ${SPARDIAL_LIBRARY_FOLDERS})
list(FILTER folders EXCLUDE REGEX "^spardial-io")
spardial_copy_folders(spardial-races-runtime ${folders})
target_compile_options(spardial-races-runtime PUBLIC -fsanitize=thread)
target_link_options(spardial-races-runtime PUBLIC -fsanitize=thread)
add_executable(spardial-test-races ${application_sources}
               "${PROJECT_SOURCE_DIR}/src/precompiled/embedded.cpp")
target_link_libraries(spardial-test-races PRIVATE spardial-races-runtime)
spardial_unity_build(spardial-test-races)
add_dependencies(spardial-test-races spardial-compiler spardial-runner)
# Beside the compiler, and not linted a second time.
set_target_properties(spardial-test-races PROPERTIES EXPORT_COMPILE_COMMANDS OFF
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
add_python_test(deployment-races test_threads spardial-test-races
                "TSAN_OPTIONS=halt_on_error=1 die_after_fork=0 atexit_sleep_ms=0")
