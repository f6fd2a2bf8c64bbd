cmake_minimum_required(VERSION 3.18)
project(warpfuse_tests C)
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

find_package(warpfuse 0.1 REQUIRED)
find_package(Threads REQUIRED)
enable_testing()

foreach(name arguments files frames gpu process)
  add_executable(${name} c/${name}.c)
  target_link_libraries(${name} PRIVATE warpfuse::warpfuse Threads::Threads ${CMAKE_DL_LIBS} m)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

# Threads and their own storage must work in the static library too.
add_executable(process_static c/process.c)
target_link_libraries(process_static PRIVATE warpfuse::static)
add_test(NAME process_static COMMAND process_static)
set_tests_properties(process process_static PROPERTIES RESOURCE_LOCK process_files)

if(CMAKE_Fortran_COMPILER)
  add_executable(sections fortran/sections.f90)
  target_link_libraries(sections PRIVATE warpfuse::fortran)
  add_test(NAME sections COMMAND sections)

  add_executable(stops fortran/stops.f90)
  target_link_libraries(stops PRIVATE warpfuse::fortran)
  add_test(NAME stops COMMAND stops)
  set_tests_properties(stops PROPERTIES
    PASS_REGULAR_EXPRESSION "warpfuse: nowhere.wf: No such file" FAIL_REGULAR_EXPRESSION "it went on")

  add_executable(calls fortran/calls.f90)
  target_link_libraries(calls PRIVATE warpfuse::fortran_static)
  add_test(NAME calls COMMAND calls)
  # It reads a file that the test of C's files writes.
  set_tests_properties(files PROPERTIES FIXTURES_SETUP from_c)
  set_tests_properties(calls PROPERTIES FIXTURES_REQUIRED from_c)
endif()
