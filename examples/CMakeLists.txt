# Builds the examples against the graft that CMake finds. For an unusual prefix, set CMAKE_PREFIX_PATH.
cmake_minimum_required(VERSION 3.16)
project(graft-examples C CXX)
find_package(graft 1.1 REQUIRED)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

foreach(source conv-batch-norm.c flatten-extrema.cpp squared-distance.c unroll-power.c)
  get_filename_component(name ${source} NAME_WE)
  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_link_libraries(${name} PRIVATE graft::kit)
  target_link_options(${name} PRIVATE LINKER:-z,defs)
  list(APPEND cases ${CMAKE_CURRENT_SOURCE_DIR}/${name}.case)
endforeach()

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE graft::graft)

enable_testing()
add_test(NAME cases COMMAND graft::program test --plugin-path ${CMAKE_CURRENT_BINARY_DIR} ${cases})
add_test(NAME check COMMAND graft::program check --plugin-path ${CMAKE_CURRENT_BINARY_DIR} ${cases})
