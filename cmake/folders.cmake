# Each folder of the library and of the compiler is a target, which may include only the folders
# that it uses.

# src/backend/cpu is spardial-backend-cpu, and kernels/spmv is spardial-kernels-spmv.
function(spardial_folder_target folder result)
  string(REPLACE / - name "spardial-${folder}")
  set(${result} ${name} PARENT_SCOPE)
endfunction()

function(spardial_check_includes folder allowed files)
  foreach(file IN LISTS files)
    file(STRINGS "${file}" includes REGEX "^#include \".*/")
    foreach(line IN LISTS includes)
      string(REGEX REPLACE "^#include \"(.*)/.*" "\\1" included "${line}")
      if(NOT included IN_LIST allowed)
        message(SEND_ERROR "${file} includes from ${included}, which ${folder} does not use")
      endif()
    endforeach()
  endforeach()
endfunction()

# spardial_folder(LIST FOLDER [USES folder...] [LINKS library...]) appends the folder's target to
# LIST. A folder is named as #include spells it, and may also include what its USES may.
function(spardial_folder list folder)
  cmake_parse_arguments(PARSE_ARGV 2 folder "" "" "USES;LINKS")
  set(path "${PROJECT_SOURCE_DIR}/src/${folder}")
  if(folder MATCHES "^kernels/")
    set(path "${PROJECT_SOURCE_DIR}/${folder}")
  endif()
  file(GLOB files CONFIGURE_DEPENDS "${path}/*.[ch]pp")
  spardial_folder_target(${folder} target)
  add_library(${target} OBJECT ${files})
  target_link_libraries(${target} PUBLIC spardial-sources ${folder_LINKS})

  set(allowed ${folder})
  foreach(used IN LISTS folder_USES)
    spardial_folder_target(${used} used_target)
    target_link_libraries(${target} PUBLIC ${used_target})
    get_target_property(inherited ${used_target} SPARDIAL_FOLDERS)
    list(APPEND allowed ${inherited})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(${target} PROPERTIES SPARDIAL_FOLDERS "${allowed}")
  spardial_check_includes(${folder} "${allowed}" "${files}")

  spardial_warnings(${target})
  spardial_unity_build(${target})
  set(${list} ${${list}} ${target} PARENT_SCOPE)
endfunction()

# A library that has the sources of some folders, for a build of them with other options.
function(spardial_copy_folders target)
  add_library(${target} OBJECT)
  foreach(folder IN LISTS ARGN)
    get_target_property(sources ${folder} SOURCES)
    get_target_property(libraries ${folder} LINK_LIBRARIES)
    list(FILTER libraries EXCLUDE REGEX "^spardial-")
    target_sources(${target} PRIVATE ${sources})
    target_link_libraries(${target} PUBLIC spardial-sources ${libraries})
    target_compile_definitions(${target} PUBLIC
                               $<TARGET_PROPERTY:${folder},INTERFACE_COMPILE_DEFINITIONS>)
  endforeach()
  # They are linted where they belong.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  spardial_unity_build(${target})
endfunction()

# Links the objects of some folders, without the libraries that those below them need.
function(spardial_link_folders target)
  foreach(folder IN LISTS ARGN)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${folder}>)
  endforeach()
endfunction()
