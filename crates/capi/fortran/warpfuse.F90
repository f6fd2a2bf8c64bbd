! The module warpfuse, in Fortran 2018. Compile this file, which includes the folder beside it.
!
! The other modules here are its parts, and programs do not use them by name.

module warpfuse_c
use, intrinsic :: iso_c_binding
implicit none
#include "warpfuse/constants.inc"
#include "warpfuse/structs.inc"
#include "warpfuse/calls.inc"
end module

module warpfuse_common
#include "warpfuse/common.inc"
end module

module warpfuse_frames
#include "warpfuse/frames.inc"
end module

module warpfuse_files
#include "warpfuse/files.inc"
end module

! Each of these adds one type of values to the generic calls.

module warpfuse_of_f32
#define VALUE_TYPE real(c_float)
#define TYPE_CODE WARPFUSE_F32
#include "warpfuse/typed.inc"
end module

module warpfuse_of_f64
#define VALUE_TYPE real(c_double)
#define TYPE_CODE WARPFUSE_F64
#include "warpfuse/typed.inc"
end module

module warpfuse_of_complex64
#define VALUE_TYPE complex(c_float_complex)
#define TYPE_CODE WARPFUSE_COMPLEX64
#include "warpfuse/typed.inc"
end module

module warpfuse_of_complex128
#define VALUE_TYPE complex(c_double_complex)
#define TYPE_CODE WARPFUSE_COMPLEX128
#include "warpfuse/typed.inc"
end module

module warpfuse_of_i8
#define VALUE_TYPE integer(c_int8_t)
#define TYPE_CODE WARPFUSE_I8
#include "warpfuse/typed.inc"
end module

module warpfuse_of_i16
#define VALUE_TYPE integer(c_int16_t)
#define TYPE_CODE WARPFUSE_I16
#include "warpfuse/typed.inc"
end module

module warpfuse_of_i32
#define VALUE_TYPE integer(c_int32_t)
#define TYPE_CODE WARPFUSE_I32
#include "warpfuse/typed.inc"
end module

module warpfuse_of_i64
#define VALUE_TYPE integer(c_int64_t)
#define TYPE_CODE WARPFUSE_I64
#include "warpfuse/typed.inc"
end module

module warpfuse
use warpfuse_c
use warpfuse_common, only: warpfuse_device, warpfuse_options, warpfuse_info, warpfuse_check
use warpfuse_frames, only: warpfuse_inquire
use warpfuse_files, only: warpfuse_writer, warpfuse_reader, warpfuse_open, warpfuse_close, &
    warpfuse_discard, warpfuse_inquire, warpfuse_write_attribute, warpfuse_read_attribute
use warpfuse_of_f32
use warpfuse_of_f64
use warpfuse_of_complex64
use warpfuse_of_complex128
use warpfuse_of_i8
use warpfuse_of_i16
use warpfuse_of_i32
use warpfuse_of_i64
implicit none
end module
