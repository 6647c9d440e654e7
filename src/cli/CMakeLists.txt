find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(PNG 1.6 REQUIRED)

# Reports, the progress bar and signals. They know nothing of tensors or subcommands.
file(GLOB terminal_sources CONFIGURE_DEPENDS terminal/*.cpp)
add_library(spardial-command-terminal OBJECT ${terminal_sources})
target_compile_options(spardial-command-terminal PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(spardial-command-terminal PUBLIC nlohmann_json::nlohmann_json
                      PRIVATE spardial::spardial fmt::fmt Threads::Threads)
spardial_warnings(spardial-command-terminal)
spardial_unity_build(spardial-command-terminal)

file(GLOB command_sources CONFIGURE_DEPENDS *.cpp linalg/*.cpp)
add_executable(spardial-command ${command_sources})
add_executable(spardial::command ALIAS spardial-command)
target_include_directories(spardial-command PRIVATE .)
target_compile_definitions(spardial-command PRIVATE SPARDIAL_VERSION="${PROJECT_VERSION}")
# The time goes inside the library, so optimising CLI11 harder only slows the build.
target_compile_options(spardial-command PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(spardial-command PRIVATE spardial-command-terminal spardial::spardial
                                               CLI11::CLI11 fmt::fmt Threads::Threads PNG::PNG)
spardial_warnings(spardial-command)
spardial_unity_build(spardial-command)

# Relative to the command, so that an installation can be moved.
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(spardial-command PROPERTIES OUTPUT_NAME spardial EXPORT_NAME command)
set_property(TARGET spardial-command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries}")
