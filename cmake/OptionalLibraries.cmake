# Sets HAVE_CUDA and HAVE_ONEDNN, and writes the line about them that scripts/build prints.
set(built cpu)
set(missing "")

set(HAVE_ONEDNN OFF)
set(ONEDNN_DIRECTORY "")
if(DNNBENCH_ONEDNN)
  find_package(dnnl 3 CONFIG QUIET HINTS ${PROJECT_SOURCE_DIR}/.deps/onednn)
endif()
if(DNNBENCH_ONEDNN AND dnnl_FOUND)
  set(HAVE_ONEDNN ON)
  list(APPEND built onednn)
  get_target_property(onednn_library DNNL::dnnl LOCATION)
  get_filename_component(onednn_directory ${onednn_library} DIRECTORY)
  if(NOT onednn_directory IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    set(ONEDNN_DIRECTORY ${onednn_directory})
  endif()
else()
  string(APPEND missing " For onednn, install oneDNN 3 or put micromamba on PATH.")
endif()

set(HAVE_CUDA OFF)
if(DNNBENCH_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(DNNBENCH_CUDA AND CUDAToolkit_FOUND)
  # cuDNN may come from the system, from conda or from pip, whose wheel has no unversioned name.
  execute_process(
    COMMAND python3 -c "import nvidia.cudnn as package; print(*package.__path__, end='')"
    OUTPUT_VARIABLE cudnn_wheel ERROR_QUIET)
  set(cudnn_hints ${CUDNN_ROOT} $ENV{CUDNN_ROOT} ${CUDAToolkit_BIN_DIR}/.. $ENV{CONDA_PREFIX} ${cudnn_wheel})
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${cudnn_hints} PATH_SUFFIXES include)
  find_library(CUDNN_LIBRARY libcudnn.so.9 HINTS ${cudnn_hints} PATH_SUFFIXES lib lib64)
endif()
if(DNNBENCH_CUDA AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  set(HAVE_CUDA ON)
  list(APPEND built cudnn cublas)
  find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h NO_DEFAULT_PATH PATH_SUFFIXES include
    HINTS ${CUDNN_FRONTEND_ROOT} $ENV{CUDNN_FRONTEND_ROOT} ${PROJECT_SOURCE_DIR}/.deps/cudnn-frontend)
  if(NOT CUDNN_FRONTEND_INCLUDE_DIR)
    string(APPEND missing " For attention on cudnn, set CUDNN_FRONTEND_ROOT to cudnn-frontend 1.35.")
  endif()
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "")
  # The driver compiles our few kernels from PTX for any other GPU.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real CACHE STRING "")
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # CMake before 3.25.2 does not know it.
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
else()
  string(APPEND missing " For cudnn and cublas, install CUDA 12 or 13 and cuDNN 9.")
endif()

list(JOIN built ", " built)
file(WRITE ${PROJECT_BINARY_DIR}/backends.txt "Built backends: ${built}.${missing}\n")
