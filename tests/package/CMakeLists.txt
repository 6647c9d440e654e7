# The tests of the variables run the consumer too.
add_executable(spardial-consumer consumer/main.cpp)
target_link_libraries(spardial-consumer PRIVATE spardial::spardial)
spardial_warnings(spardial-consumer)

add_test(NAME package-installed
         COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/installed.sh" "${PROJECT_BINARY_DIR}")
add_test(NAME package-embedded
         COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/embedded.sh" "${PROJECT_SOURCE_DIR}" "${MLIR_DIR}")

set(toolchain "CMAKE=${CMAKE_COMMAND}" "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
              "CXX=${CMAKE_CXX_COMPILER}" "CXXFLAGS=${CMAKE_CXX_FLAGS}")
set_tests_properties(package-installed package-embedded PROPERTIES ENVIRONMENT "${toolchain}")
