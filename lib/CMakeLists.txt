function(sources_in variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# All that the two programs need. It loads no numerical library, so they start at once.
sources_in(sources core ops backend timing report gate fleet render run import api)
add_library(dnnbench_base SHARED ${sources}
  exchange/manifest.cpp exchange/npy.cpp exchange/user_probe.cpp)
set_target_properties(dnnbench_base PROPERTIES OUTPUT_NAME dnnbench)
target_include_directories(dnnbench_base PUBLIC . ../include)
target_compile_definitions(dnnbench_base PUBLIC DNNBENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(dnnbench_base
  PUBLIC fmt::fmt PRIVATE OpenMP::OpenMP_CXX nlohmann_json::nlohmann_json simdjson::simdjson
  ${CMAKE_DL_LIBS})

# What runs in a worker.
sources_in(sources ref check worker)
add_library(dnnbench_checker STATIC ${sources} exchange/dump.cpp)
target_link_libraries(dnnbench_checker PUBLIC dnnbench_base PkgConfig::OpenBLAS)

# The module holds only its entry point, so that others can link the code behind it.
function(add_backend name)
  sources_in(sources ${name})
  list(FILTER sources EXCLUDE REGEX "/module.cpp$")
  add_library(${name}_code STATIC ${sources})
  target_link_libraries(${name}_code PUBLIC dnnbench_base ${ARGN})
  add_library(backend_${name} MODULE ${name}/module.cpp)
  set_target_properties(backend_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/dnnbench
    INSTALL_RPATH "$ORIGIN/..;$ORIGIN/cudnn;$ORIGIN/cuda" INSTALL_RPATH_USE_LINK_PATH OFF)
  target_link_libraries(backend_${name} PRIVATE ${name}_code)
  install(TARGETS backend_${name} DESTINATION lib/dnnbench)
endfunction()

add_backend(cpu PkgConfig::OpenBLAS OpenMP::OpenMP_CXX)
add_backend(zoo cpu_code)

# Only the build tree knows where the libraries lay that it was built with.
function(link_directory name directory)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/dnnbench)
  file(REMOVE ${PROJECT_BINARY_DIR}/lib/dnnbench/${name})
  if(directory)
    file(CREATE_LINK ${directory} ${PROJECT_BINARY_DIR}/lib/dnnbench/${name} SYMBOLIC)
  endif()
endfunction()
link_directory(onednn "${ONEDNN_DIRECTORY}")

# A module left from another configuration would still be loaded.
if(HAVE_ONEDNN)
  add_backend(onednn DNNL::dnnl)
else()
  file(REMOVE ${PROJECT_BINARY_DIR}/lib/dnnbench/onednn.so)
endif()

if(HAVE_CUDA)
  add_backend(cuda CUDA::cudart_static CUDA::cublas CUDA::cublasLt ${CUDNN_LIBRARY})
  get_filename_component(cudnn_directory ${CUDNN_LIBRARY} DIRECTORY)
  link_directory(cudnn ${cudnn_directory})
  link_directory(cuda ${CUDAToolkit_LIBRARY_DIR})
  target_sources(cuda_code PRIVATE cuda/kernels.cu)
  target_include_directories(cuda_code SYSTEM PUBLIC ${CUDNN_INCLUDE_DIR})
  if(CUDNN_FRONTEND_INCLUDE_DIR)
    target_include_directories(cuda_code SYSTEM PRIVATE ${CUDNN_FRONTEND_INCLUDE_DIR})
    target_compile_definitions(cuda_code PRIVATE DNNBENCH_CUDNN_FRONTEND)
    # Optimising the frontend takes minutes and speeds up no kernel.
    set_property(SOURCE cuda/cudnn_attention.cpp PROPERTY COMPILE_OPTIONS -O0 -fvisibility=hidden -ffunction-sections)
    target_link_libraries(cuda_code PRIVATE CUDA::nvrtc)
    target_link_options(cuda_code INTERFACE LINKER:--gc-sections)
  endif()
else()
  file(REMOVE ${PROJECT_BINARY_DIR}/lib/dnnbench/cuda.so)
endif()
