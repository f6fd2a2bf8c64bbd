cmake_minimum_required(VERSION 3.24)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES native)
endif()
project(heat CUDA)

find_package(warpfuse 0.1 REQUIRED)

foreach(program heat speed)
  add_executable(${program} ${program}.cu)
  target_compile_features(${program} PRIVATE cuda_std_17)
  target_link_libraries(${program} PRIVATE warpfuse::warpfuse)
endforeach()
