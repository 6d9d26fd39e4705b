cmake_minimum_required(VERSION 3.22)
project(dnnbench VERSION 0.1.0 LANGUAGES C CXX)

option(DNNBENCH_CUDA "Build the cuDNN and cuBLAS backends if CUDA is found" ON)
option(DNNBENCH_ONEDNN "Build the oneDNN backend if oneDNN 3 is found" ON)
option(DNNBENCH_TESTS "Build the tests and benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The build tree is laid out like an installation, and can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# A path that CMake is to rewrite ends in a colon, which loads libraries from the working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib $ORIGIN/../lib/dnnbench/runtime)

# The math flags only let selects and square roots vectorise; results stay IEEE.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wno-psabi;-fno-math-errno;-fno-trapping-math;-fno-semantic-interposition;-fopenmp-simd>")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)  # False alarms in std::string.
endif()

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(simdjson 3 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
include(cmake/OptionalLibraries.cmake)

add_subdirectory(lib)
add_subdirectory(apps)
add_subdirectory(examples)

file(GLOB data_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} problems/* page/* targets/* schema/* slurm/*)
foreach(data_file IN LISTS data_files)
  configure_file(${data_file} share/dnnbench/${data_file} COPYONLY)
endforeach()
foreach(header dnnbench.h plugin.h)
  configure_file(include/dnnbench/${header} include/dnnbench/${header} COPYONLY)
endforeach()
include(cmake/Package.cmake)

if(DNNBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
