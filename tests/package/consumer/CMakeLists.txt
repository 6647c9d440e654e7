# A user's project. It takes SparDial from the git URL SPARDIAL_URL, or else from an installation.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

# As in most projects; it must not turn on SparDial's own tests.
include(CTest)

if(SPARDIAL_URL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE "${PROJECT_BINARY_DIR}")
  include(FetchContent)
  FetchContent_Declare(spardial GIT_REPOSITORY "${SPARDIAL_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(spardial)
else()
  find_package(spardial 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE spardial::spardial)

# A library that passes SparDial on to its own users.
add_library(layer INTERFACE)
target_link_libraries(layer INTERFACE spardial::spardial)
install(TARGETS layer EXPORT layer)
install(EXPORT layer DESTINATION lib/cmake/layer)

# The same program with its kernels inside it.
if(TARGET spardial::command)
  add_executable(bundled main.cpp)
  target_link_libraries(bundled PRIVATE spardial::spardial)
  spardial_add_bundle(kernels KERNELS kernels.txt LINK_INTO bundled)
endif()
