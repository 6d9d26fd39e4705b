find_package(benchmark REQUIRED)
add_executable(benchmarks benchmarks.cpp)
target_link_libraries(benchmarks PRIVATE dnnbench_checker benchmark::benchmark)
set_target_properties(benchmarks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)

if(HAVE_ONEDNN)
  add_library(slow_onednn MODULE slow_onednn.c)
  set_target_properties(slow_onednn PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(slow_onednn SYSTEM PRIVATE
    $<TARGET_PROPERTY:DNNL::dnnl,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(slow_onednn PRIVATE ${CMAKE_DL_LIBS})
endif()

if(HAVE_CUDA AND TARGET CUDA::cupti)
  add_library(cupti_trace MODULE gpu/cupti_trace.c)
  set_target_properties(cupti_trace PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(cupti_trace PRIVATE CUDA::cupti)
endif()
