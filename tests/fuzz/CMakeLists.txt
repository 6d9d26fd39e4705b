# A project of its own, since everything in it is compiled by Clang with the sanitizers.
cmake_minimum_required(VERSION 3.22)
project(parsers LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(fmt REQUIRED)
find_package(simdjson REQUIRED)
find_package(OpenMP REQUIRED)

set(lib ${PROJECT_SOURCE_DIR}/../../lib)
file(GLOB sources CONFIGURE_DEPENDS ${lib}/core/*.cpp ${lib}/ops/*.cpp ${lib}/import/*.cpp ${lib}/report/*.cpp
  ${lib}/fleet/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(capture|plans).cpp$")
add_executable(parsers parsers.cpp ${sources}
  ${lib}/exchange/npy.cpp ${lib}/gate/known_failures.cpp ${lib}/timing/statistics.cpp)
target_include_directories(parsers PRIVATE ${lib} ${lib}/../include)
target_compile_definitions(parsers PRIVATE DNNBENCH_VERSION="fuzz" _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(parsers PRIVATE -O1 -gline-tables-only ${sanitizers})
target_link_options(parsers PRIVATE ${sanitizers})
target_link_libraries(parsers PRIVATE fmt::fmt simdjson::simdjson OpenMP::OpenMP_CXX)
