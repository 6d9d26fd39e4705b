# A project that knows dnnbench only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES C)
find_package(dnnbench 0.1 REQUIRED)

add_library(relu MODULE relu_plugin.c)
target_link_libraries(relu PRIVATE dnnbench::plugin)

add_executable(caller caller.c)
target_link_libraries(caller PRIVATE dnnbench::dnnbench)

add_custom_target(check COMMAND dnnbench::check --backend $<TARGET_FILE:relu> --activation c100,post=relu DEPENDS relu)
