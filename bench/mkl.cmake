# Adds MKL to spardial-bench, if it is on the usual paths or below MKLROOT (a CMake or environment
# variable).
find_path(SPARDIAL_MKL_INCLUDE_DIR mkl_spblas.h
  HINTS ${MKLROOT} $ENV{MKLROOT} PATH_SUFFIXES include include/mkl mkl)
find_library(SPARDIAL_MKL_LIBRARY mkl_rt
  HINTS ${MKLROOT} $ENV{MKLROOT} PATH_SUFFIXES lib lib/intel64)
if(NOT SPARDIAL_MKL_INCLUDE_DIR OR NOT SPARDIAL_MKL_LIBRARY)
  message(STATUS "MKL was not found: set MKLROOT to make it a peer in spardial-bench")
  return()
endif()

# Conda keeps its own libgomp and libstdc++ beside MKL. With that folder on the run-time path they
# would replace the ones that SparDial is built for, so the path gets a folder of links to MKL alone.
cmake_path(GET SPARDIAL_MKL_LIBRARY PARENT_PATH mkl_folder)
cmake_path(GET SPARDIAL_MKL_LIBRARY FILENAME mkl_name)
set(mkl_links ${CMAKE_CURRENT_BINARY_DIR}/mkl)
file(MAKE_DIRECTORY ${mkl_links})
file(GLOB mkl_files RELATIVE ${mkl_folder} ${mkl_folder}/libmkl_*)
foreach(name IN LISTS mkl_files)
  file(CREATE_LINK ${mkl_folder}/${name} ${mkl_links}/${name} SYMBOLIC)
endforeach()

target_sources(spardial-bench PRIVATE mkl_peers.cpp)
target_compile_definitions(spardial-bench PRIVATE SPARDIAL_BENCH_MKL)
target_include_directories(spardial-bench SYSTEM PRIVATE ${SPARDIAL_MKL_INCLUDE_DIR})
target_link_libraries(spardial-bench PRIVATE ${mkl_links}/${mkl_name})
