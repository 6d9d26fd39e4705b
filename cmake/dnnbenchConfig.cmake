# dnnbench::plugin has the header of a plugin, dnnbench::dnnbench is the library, and
# dnnbench::bench and dnnbench::check are the two programs.
if(TARGET dnnbench::plugin)
  return()
endif()
get_filename_component(dnnbench_PREFIX ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)

add_library(dnnbench::plugin INTERFACE IMPORTED)
add_library(dnnbench::dnnbench SHARED IMPORTED)
add_executable(dnnbench::bench IMPORTED)
add_executable(dnnbench::check IMPORTED)
set_target_properties(dnnbench::plugin dnnbench::dnnbench PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${dnnbench_PREFIX}/include")
set_target_properties(dnnbench::dnnbench PROPERTIES IMPORTED_LOCATION "${dnnbench_PREFIX}/lib/libdnnbench.so")
set_target_properties(dnnbench::bench PROPERTIES IMPORTED_LOCATION "${dnnbench_PREFIX}/bin/dnnbench")
set_target_properties(dnnbench::check PROPERTIES IMPORTED_LOCATION "${dnnbench_PREFIX}/bin/dnncheck")
