! The structs of warpfuse.h, with C's order of axes. Each starts with its size on a 64-bit system, which
! the library checks.

type, bind(C) :: warpfuse_c_array
  integer(c_size_t) :: struct_size = 552
  type(c_ptr) :: data = c_null_ptr
  integer(c_int32_t) :: type = WARPFUSE_OTHER_TYPE
  integer(c_int32_t) :: memory = WARPFUSE_HOST
  type(c_ptr) :: stream = c_null_ptr
  integer(c_size_t) :: rank = 0
  integer(c_size_t) :: shape(WARPFUSE_MAX_RANK) = 0
  integer(c_ptrdiff_t) :: strides(WARPFUSE_MAX_RANK) = 0
end type

type, bind(C) :: warpfuse_c_options
  integer(c_size_t) :: struct_size = 160
  real(c_double) :: abs = 0, rel = 0, pointwise = 0, range(2) = 0
  integer(c_size_t) :: n_fills = 0
  real(c_double) :: fills(WARPFUSE_MAX_FILLS) = 0
  integer(c_int32_t) :: coder = WARPFUSE_CODER_FAST, exact_extremes = 0
  character(kind=c_char) :: predictor(32) = c_null_char
end type

type, bind(C) :: warpfuse_c_buffer
  integer(c_size_t) :: struct_size = 40
  type(c_ptr) :: data = c_null_ptr
  integer(c_int32_t) :: memory = WARPFUSE_HOST
  integer(c_size_t) :: size = 0, frame_size = 0
end type

type, bind(C) :: warpfuse_c_info
  integer(c_size_t) :: struct_size = 384
  integer(c_int32_t) :: type = WARPFUSE_OTHER_TYPE
  integer(c_size_t) :: rank = 0, shape(WARPFUSE_MAX_RANK) = 0
  integer(c_size_t) :: values_size = 0, compressed_size = 0
  real(c_double) :: abs = 0, pointwise = 0
  integer(c_size_t) :: n_fills = 0
  real(c_double) :: fills(WARPFUSE_MAX_FILLS) = 0
end type
