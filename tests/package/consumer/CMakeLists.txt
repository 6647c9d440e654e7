# A user's project. It takes SparDial from the folder SPARDIAL_SOURCE, or else from an installation.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

# As in most projects; it must not turn on SparDial's own tests.
include(CTest)

if(SPARDIAL_SOURCE)
  include(FetchContent)
  FetchContent_Declare(spardial SOURCE_DIR "${SPARDIAL_SOURCE}")
  FetchContent_MakeAvailable(spardial)
else()
  find_package(spardial 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE spardial::spardial)
