# The compiler is a plugin. Only this folder's target knows of LLVM.
find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

file(GLOB compiler_sources CONFIGURE_DEPENDS *.cpp gpu/*.cpp "${PROJECT_SOURCE_DIR}/kernels/*.cpp")
list(REMOVE_ITEM compiler_sources "${PROJECT_SOURCE_DIR}/kernels/precompiled.cpp")
add_library(spardial-compiler MODULE ${compiler_sources})
target_include_directories(spardial-compiler PRIVATE "${PROJECT_SOURCE_DIR}")
target_include_directories(spardial-compiler SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
# The time goes inside MLIR and LLVM, so optimising this code harder only slows the build.
target_compile_options(spardial-compiler PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(spardial-compiler PRIVATE spardial-program MLIR LLVM)
# The build id keys the disk cache.
target_link_options(spardial-compiler PRIVATE LINKER:--no-undefined LINKER:--build-id=sha1
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.ldscript")
# The whole version is in the name, since it shares C++ types with the runtime.
set_target_properties(spardial-compiler PROPERTIES OUTPUT_NAME spardial-compiler-${PROJECT_VERSION})
spardial_warnings(spardial-compiler)
spardial_unity_build(spardial-compiler)
