# misuse.cpp compiles as it is. With MISUSE=n it fails, with the text of that case's comment.
set(misuse_source "${PROJECT_SOURCE_DIR}/tests/misuse/misuse.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${misuse_source}")

get_target_property(eigen_flags Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM eigen_flags PREPEND -isystem)
set(check_syntax "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only "-I${PROJECT_SOURCE_DIR}/include"
                 ${eigen_flags} "${misuse_source}")
add_run(misuse-none SECONDS 120 COMMAND ${check_syntax})

file(READ "${misuse_source}" misuse_text)
string(REPLACE ";" "." misuse_text "${misuse_text}")
string(REGEX MATCHALL "#if MISUSE == [^\n]*\n[^\n]*" misuse_cases "${misuse_text}")
foreach(case IN LISTS misuse_cases)
  if(NOT case MATCHES "== ([0-9]+)\n *// expect: (.+)")
    message(FATAL_ERROR "${misuse_source}: no \"// expect:\" comment in\n${case}")
  endif()
  set(number ${CMAKE_MATCH_1})
  string(REGEX REPLACE "[][()*+?^$|\\]" "." expected "${CMAKE_MATCH_2}")
  add_run(misuse-${number} LC_ALL=C SECONDS 120 COMMAND ${check_syntax} -DMISUSE=${number})
  # On the error's own line, since a compiler also quotes the source.
  set_tests_properties(misuse-${number} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${expected}")
endforeach()
