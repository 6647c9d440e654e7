find_package(fmt REQUIRED)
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

add_subdirectory(compiler)

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.cpp io/*.cpp)
list(REMOVE_ITEM runtime_sources ${program_sources})
add_library(spardial SHARED ${runtime_sources})
add_library(spardial::spardial ALIAS spardial)
target_include_directories(spardial PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(spardial PUBLIC cxx_std_20)
target_compile_definitions(spardial PRIVATE
                           SPARDIAL_PLUGIN_FILE="$<TARGET_FILE_NAME:spardial-compiler>")
target_link_libraries(spardial PRIVATE spardial-program OpenMP::OpenMP_CXX Threads::Threads
                                       ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_options(spardial PRIVATE
                    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.ldscript")
# Descriptors and node numbers are compiled into programs, and may change with the minor version.
set_target_properties(spardial PROPERTIES
                      VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_dependencies(spardial spardial-compiler)
spardial_warnings(spardial)

if(SPARDIAL_BUILD_COMMAND)
  add_subdirectory(cli)
endif()
