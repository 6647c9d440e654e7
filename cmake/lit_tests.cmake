# The FileCheck tests, which lit runs.

# LLVM's test tools lie beside the LLVM in use: in bin on Debian, in libexec/llvm on conda-forge.
set(llvm_tool_folders "${LLVM_DIR}/../../../bin" "${LLVM_DIR}/../../../libexec/llvm")
find_program(SPARDIAL_LIT NAMES lit llvm-lit NAMES_PER_DIR HINTS ${llvm_tool_folders} REQUIRED)
find_program(SPARDIAL_FILECHECK FileCheck HINTS ${llvm_tool_folders} REQUIRED)
cmake_path(GET SPARDIAL_FILECHECK PARENT_PATH filecheck_folder)

set(ir_folders compiler kernels planner)
set(cli_folders cli)
foreach(suite ir cli)
  list(TRANSFORM ${suite}_folders PREPEND "${PROJECT_SOURCE_DIR}/tests/" OUTPUT_VARIABLE folders)
  add_run(${suite} QUICK
          COMMAND "${SPARDIAL_LIT}" --verbose --workers 1
                  "--param=bin=$<TARGET_FILE_DIR:spardial-command>"
                  "--param=filecheck_bin=${filecheck_folder}"
                  "--param=output=${CMAKE_CURRENT_BINARY_DIR}/${suite}"
                  ${folders})
endforeach()
add_dependencies(spardial-quick spardial-command spardial-opt)
