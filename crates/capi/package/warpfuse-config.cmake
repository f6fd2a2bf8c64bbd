# Defines these targets, the last two only in a project that has enabled Fortran:
#
#   warpfuse::warpfuse        the shared library and its header
#   warpfuse::static          the static library and its header
#   warpfuse::fortran         the Fortran module, with the shared library
#   warpfuse::fortran_static  the Fortran module, with the static library

get_filename_component(_warpfuse_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET warpfuse::warpfuse)
  add_library(warpfuse::warpfuse SHARED IMPORTED)
  set_target_properties(warpfuse::warpfuse PROPERTIES
    IMPORTED_LOCATION "${_warpfuse_prefix}/lib/libwarpfuse.so.0"
    IMPORTED_SONAME libwarpfuse.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_warpfuse_prefix}/include")

  add_library(warpfuse::static STATIC IMPORTED)
  set_target_properties(warpfuse::static PROPERTIES
    IMPORTED_LOCATION "${_warpfuse_prefix}/lib/libwarpfuse.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_warpfuse_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")
endif()

# A compiled module suits only the compiler that made it, so the project's own compiler builds the source.
get_property(_warpfuse_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(";${_warpfuse_languages};" MATCHES ";Fortran;" AND NOT TARGET warpfuse::fortran)
  if(NOT TARGET warpfuse_module)
    add_library(warpfuse_module STATIC EXCLUDE_FROM_ALL "${_warpfuse_prefix}/include/warpfuse.F90")
    set_target_properties(warpfuse_module PROPERTIES
      Fortran_FORMAT FREE
      Fortran_MODULE_DIRECTORY "${CMAKE_BINARY_DIR}/warpfuse_module"
      INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_BINARY_DIR}/warpfuse_module"
      POSITION_INDEPENDENT_CODE ON)
    file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/warpfuse_module")
  endif()

  add_library(warpfuse::fortran INTERFACE IMPORTED)
  target_link_libraries(warpfuse::fortran INTERFACE warpfuse_module warpfuse::warpfuse)
  add_library(warpfuse::fortran_static INTERFACE IMPORTED)
  target_link_libraries(warpfuse::fortran_static INTERFACE warpfuse_module warpfuse::static)
endif()

unset(_warpfuse_languages)
unset(_warpfuse_prefix)
