# Defines spardial::spardial. All of its dependencies are private, so none is looked for.
include("${CMAKE_CURRENT_LIST_DIR}/spardial-targets.cmake")

# spardial::command, which comes with the compiler.
include("${CMAKE_CURRENT_LIST_DIR}/spardial-command.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/spardial-bundle.cmake")
