cmake_minimum_required(VERSION 3.18)
project(wave Fortran)

find_package(warpfuse 0.1 REQUIRED)

add_executable(wave wave.f90)
target_link_libraries(wave PRIVATE warpfuse::fortran)
