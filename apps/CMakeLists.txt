add_library(app_common STATIC
  common/command_line.cpp common/console.cpp common/resume.cpp common/run_problems.cpp)
target_include_directories(app_common PUBLIC .)
target_link_libraries(app_common PUBLIC dnnbench_base PRIVATE CLI11::CLI11)
# Optimising CLI11 doubles the slowest compilation and speeds nothing up.
set_property(SOURCE common/command_line.cpp PROPERTY COMPILE_OPTIONS -O1)

add_executable(dnnbench dnnbench/main.cpp
  dnnbench/ab.cpp dnnbench/import.cpp dnnbench/installation.cpp dnnbench/reports.cpp)
target_link_libraries(dnnbench PRIVATE app_common)

add_executable(dnncheck
  dnncheck/main.cpp dnncheck/exchange.cpp dnncheck/fuzz.cpp dnncheck/selftest.cpp
  dnncheck/evidence.cpp dnncheck/qualify.cpp dnncheck/trial.cpp)
target_link_libraries(dnncheck PRIVATE app_common)

add_executable(dnnbench-worker worker/main.cpp)
target_link_libraries(dnnbench-worker PRIVATE dnnbench_checker)
set_target_properties(dnnbench-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
