# A tree that can be moved, as an installation, a tar.gz or a deb. The programs find their
# parts by these fixed directories, so GNUInstallDirs does not apply.
install(TARGETS dnnbench dnncheck DESTINATION bin)
install(TARGETS dnnbench-worker DESTINATION libexec)
install(TARGETS dnnbench_base DESTINATION lib)
install(DIRECTORY include/dnnbench DESTINATION include)
install(DIRECTORY problems page targets schema slurm DESTINATION share/dnnbench USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs DESTINATION share/doc/dnnbench)
install(FILES README.md DESTINATION share/doc/dnnbench)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(dnnbenchConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/dnnbenchConfig.cmake ${PROJECT_BINARY_DIR}/dnnbenchConfigVersion.cmake
  DESTINATION lib/cmake/dnnbench)

install(CODE "
  set(worker [[$<TARGET_FILE:dnnbench-worker>]])
  set(onednn_directory [[${ONEDNN_DIRECTORY}]])
  include([[${PROJECT_SOURCE_DIR}/cmake/BundleLibraries.cmake]])")

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Checks and times every algorithm of deep-learning operators")
set(CPACK_PACKAGE_FILE_NAME dnnbench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The dnnbench developers")
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc)
string(REGEX MATCH "[0-9.]+" glibc "${glibc}")
string(REGEX MATCH "[0-9]+" gcc ${CMAKE_CXX_COMPILER_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc}), libstdc++6 (>= ${gcc}), libgomp1")
if(HAVE_ONEDNN AND NOT ONEDNN_DIRECTORY)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdnnl3)
endif()
set(CPACK_STRIP_FILES ON)
include(CPack)
