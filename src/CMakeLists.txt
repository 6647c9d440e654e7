find_package(fmt REQUIRED)
find_package(Iconv REQUIRED)
find_package(LibArchive REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Programs pass from the runtime to the compiler, so both hold this code.
file(GLOB program_sources CONFIGURE_DEPENDS runtime/program/*.cpp)
add_library(spardial-program OBJECT ${program_sources})
target_include_directories(spardial-program PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(spardial-program PUBLIC fmt::fmt)
spardial_warnings(spardial-program)
spardial_unity_build(spardial-program)

add_subdirectory(compiler)

add_executable(spardial-runner runner/main.cpp)
target_link_libraries(spardial-runner PRIVATE spardial-program ${CMAKE_DL_LIBS})
set_target_properties(spardial-runner PROPERTIES OUTPUT_NAME spardial-runner-${PROJECT_VERSION})
spardial_put_beside_plugin(spardial-runner)
spardial_warnings(spardial-runner)

# What the runtime's sources need, wherever they are compiled.
add_library(spardial-runtime-needs INTERFACE)
target_compile_definitions(spardial-runtime-needs INTERFACE
                           SPARDIAL_VERSION="${PROJECT_VERSION}"
                           SPARDIAL_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}"
                           SPARDIAL_PLUGIN_FILE="$<TARGET_FILE_NAME:spardial-compiler>"
                           SPARDIAL_RUNNER_FILE="$<TARGET_FILE_NAME:spardial-runner>")
target_link_libraries(spardial-runtime-needs INTERFACE spardial-program OpenMP::OpenMP_CXX
                      Threads::Threads ZLIB::ZLIB LibArchive::LibArchive Iconv::Iconv
                      ${CMAKE_DL_LIBS})

# All of the library but its precompiled kernels, which a program made of these objects generates.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.cpp io/*.cpp device/*.cpp)
list(REMOVE_ITEM runtime_sources ${program_sources})
add_library(spardial-runtime OBJECT ${runtime_sources})
target_link_libraries(spardial-runtime PUBLIC spardial-runtime-needs)
spardial_warnings(spardial-runtime)
spardial_unity_build(spardial-runtime)

add_library(spardial SHARED precompiled/embedded.cpp)
add_library(spardial::spardial ALIAS spardial)
target_include_directories(spardial PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(spardial PUBLIC cxx_std_20)
target_link_libraries(spardial PRIVATE spardial-runtime spardial-program)
# It is never unloaded, since its kernels, its handlers and OpenMP's threads outlive a dlclose.
target_link_options(spardial PRIVATE LINKER:-z,nodelete
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.ldscript")
# Descriptors and node numbers are compiled into programs, and may change with the minor version.
set_target_properties(spardial PROPERTIES
                      VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_dependencies(spardial spardial-compiler spardial-runner)
spardial_warnings(spardial)

if(SPARDIAL_PRECOMPILE)
  include(precompiled/generate.cmake)
endif()

if(SPARDIAL_BUILD_COMMAND)
  add_subdirectory(cli)
endif()

if(SPARDIAL_BUILD_PYTHON)
  add_subdirectory(python)
endif()
