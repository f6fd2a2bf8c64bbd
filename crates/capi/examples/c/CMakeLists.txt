cmake_minimum_required(VERSION 3.18)
project(heat C)

find_package(warpfuse 0.1 REQUIRED)

add_executable(heat heat.c)
target_link_libraries(heat PRIVATE warpfuse::warpfuse m)
