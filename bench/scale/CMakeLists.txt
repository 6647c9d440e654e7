find_package(nlohmann_json 3.9 REQUIRED)

add_executable(spardial-bench-scale main.cpp)
target_link_libraries(spardial-bench-scale PRIVATE spardial::spardial Threads::Threads
                                                   nlohmann_json::nlohmann_json)
target_compile_options(spardial-bench-scale PRIVATE -O1)
spardial_warnings(spardial-bench-scale)

if(SPARDIAL_BUILD_PYTHON)
  add_run(bench-scale-answers COMMAND "${Python_EXECUTABLE}" -B
          "${CMAKE_CURRENT_SOURCE_DIR}/scale.py" "$<TARGET_FILE:spardial-bench-scale>" --check-only)
else()
  add_skipped_run(bench-scale-answers "SPARDIAL_BUILD_PYTHON is off")
endif()
