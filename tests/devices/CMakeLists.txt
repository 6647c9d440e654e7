# Expressions on OpenCL and Vulkan, where the CPU stands in for a GPU, and the code for the others.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(spardial-test-devices ${sources})
target_link_libraries(spardial-test-devices PRIVATE spardial-test-main spardial-test-cache)
spardial_warnings(spardial-test-devices)
spardial_unity_build(spardial-test-devices)

# Debian's PoCL cannot load SPIR-V, so scripts/setup installs conda-forge's.
set(SPARDIAL_POCL_DIR "${PROJECT_SOURCE_DIR}/.cache/pocl" CACHE PATH "A PoCL that takes SPIR-V")
set(opencl "OCL_ICD_VENDORS=${SPARDIAL_POCL_DIR}/etc/OpenCL/vendors"
           "POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl-cache"
           "SPARDIAL_RECORD=${CMAKE_CURRENT_BINARY_DIR}/opencl.kernels")
set(vulkan "VK_ICD_FILENAMES=/usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json"
           MESA_SHADER_CACHE_DISABLE=true)

add_run(opencl TEST_DEVICE=opencl ${opencl} COMMAND spardial-test-devices)
add_run(opencl-random SPARDIAL_DEVICE=opencl ${opencl}
        COMMAND spardial-random-expressions --seed 2001 --cases 30)
add_run(vulkan TEST_DEVICE=vulkan ${vulkan} "SPARDIAL_RECORD=${CMAKE_CURRENT_BINARY_DIR}/vulkan.kernels"
        COMMAND spardial-test-devices)
set_tests_properties(opencl opencl-random vulkan PROPERTIES FIXTURES_SETUP device-kernels)

if(SPARDIAL_BUILD_COMMAND)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
  find_program(SPARDIAL_PTXAS ptxas PATHS /usr/local/cuda/bin)
  find_program(SPARDIAL_SPIRV_VAL spirv-val HINTS "${SPARDIAL_POCL_DIR}/bin")
  add_run(device-code "COMMAND=$<TARGET_FILE:spardial-command>"
          "RECORDINGS=${CMAKE_CURRENT_BINARY_DIR}" "PTXAS=${SPARDIAL_PTXAS}"
          "SPIRV_VAL=${SPARDIAL_SPIRV_VAL}" ${vulkan}
          COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/code_test.py" --verbose)
  set_tests_properties(device-code PROPERTIES FIXTURES_REQUIRED device-kernels)
endif()

if(NOT EXISTS "${SPARDIAL_POCL_DIR}/etc/OpenCL/vendors")
  set_tests_properties(opencl opencl-random PROPERTIES DISABLED TRUE)
endif()
if(NOT EXISTS "/usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json")
  set_tests_properties(vulkan PROPERTIES DISABLED TRUE)
endif()
