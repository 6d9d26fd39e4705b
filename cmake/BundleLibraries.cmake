# Runs at installation. A cluster's nodes seldom have our dependencies, so they travel with us,
# each with the licence that its package names. The compiler's runtime and NVIDIA's libraries do not.
cmake_policy(VERSION 3.22)

function(bundle library directory)
  get_filename_component(name ${library} NAME)
  file(REAL_PATH ${library} file)
  file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/dnnbench/${directory} RENAME ${name})
  execute_process(COMMAND dpkg-query -S ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+|^$" owner "${owner} ")
  if(EXISTS /usr/share/doc/${owner}/copyright)
    file(REAL_PATH /usr/share/doc/${owner}/copyright licence)
    file(INSTALL ${licence} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/doc/dnnbench/licences RENAME ${name})
  endif()
endfunction()

set(glibc "^ld-" "^lib(c|m|mvec|dl|rt|pthread)\\.so")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${worker} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES ${glibc} "^lib(stdc\\+\\+|gcc_s|gomp)\\.so")
list(FILTER libraries EXCLUDE REGEX "/libdnnbench\\.so$")
foreach(library IN LISTS libraries)
  bundle(${library} runtime)
endforeach()

# A oneDNN that is not the system's comes with the runtime of its own prefix.
if(onednn_directory)
  file(INSTALL ${onednn_directory}/../share/doc/dnnl/LICENSE OPTIONAL
    DESTINATION ${CMAKE_INSTALL_PREFIX}/share/doc/dnnbench/licences RENAME libdnnl.so.3)
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${onednn_directory}/libdnnl.so.3
    RESOLVED_DEPENDENCIES_VAR libraries PRE_EXCLUDE_REGEXES ${glibc})
  foreach(library ${onednn_directory}/libdnnl.so.3 ${libraries})
    cmake_path(IS_PREFIX onednn_directory ${library} NORMALIZE is_own)
    if(is_own)
      bundle(${library} onednn)
    endif()
  endforeach()
endif()
