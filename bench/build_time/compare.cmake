# Compiles one small program with SparDial and with Eigen, in turn, and prints the median times
# and the median ratio. Takes COMPILER, SPARDIAL_INCLUDE and EIGEN_INCLUDE.
cmake_minimum_required(VERSION 3.23) # Timestamps in microseconds.

set(rounds 5)
set(ENV{CCACHE_DISABLE} 1)

function(time_compile library include_folders milliseconds)
  list(TRANSFORM include_folders PREPEND -I)
  string(TIMESTAMP start "%s%f")
  execute_process(
    COMMAND ${COMPILER} -std=c++20 -O2 ${include_folders}
            -c ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/with_${library}.cpp -o with_${library}.o
    COMMAND_ERROR_IS_FATAL ANY)
  string(TIMESTAMP end "%s%f")
  math(EXPR elapsed "(${end} - ${start}) / 1000")
  set(${milliseconds} ${elapsed} PARENT_SCOPE)
endfunction()

function(median samples result)
  list(SORT samples COMPARE NATURAL)
  math(EXPR middle "${rounds} / 2")
  list(GET samples ${middle} value)
  set(${result} ${value} PARENT_SCOPE)
endfunction()

# A fixed date would stop the clock.
unset(ENV{SOURCE_DATE_EPOCH})

foreach(round RANGE 1 ${rounds})
  time_compile(spardial "${SPARDIAL_INCLUDE}" spardial)
  time_compile(eigen "${EIGEN_INCLUDE}" eigen)
  math(EXPR percent "100 * ${eigen} / ${spardial}")
  list(APPEND spardial_times ${spardial})
  list(APPEND eigen_times ${eigen})
  list(APPEND percents ${percent})
endforeach()

median("${spardial_times}" spardial)
median("${eigen_times}" eigen)
median("${percents}" percent)
string(REGEX REPLACE "^0*([0-9]+)([0-9][0-9])$" "\\1.\\2" ratio "00${percent}")
message("spardial.hpp ${spardial} ms, Eigen/Sparse ${eigen} ms: "
        "Eigen takes ${ratio}x as long (${COMPILER} -O2 -c, median of ${rounds})")
