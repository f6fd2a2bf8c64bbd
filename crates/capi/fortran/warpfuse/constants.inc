! The constants of warpfuse.h, which says what each means.

integer, parameter :: WARPFUSE_MAX_RANK = 32
integer, parameter :: WARPFUSE_MAX_FILLS = 8

! warpfuse_status
enum, bind(C)
  enumerator :: WARPFUSE_OK = 0
  enumerator :: WARPFUSE_ERROR_ARGUMENT = 1
  enumerator :: WARPFUSE_ERROR_BUFFER_TOO_SMALL = 2
  enumerator :: WARPFUSE_ERROR_DAMAGED = 3
  enumerator :: WARPFUSE_ERROR_UNSUPPORTED = 4
  enumerator :: WARPFUSE_ERROR_NOT_FOUND = 5
  enumerator :: WARPFUSE_ERROR_IO = 6
  enumerator :: WARPFUSE_ERROR_OUT_OF_MEMORY = 7
  enumerator :: WARPFUSE_ERROR_NO_GPU = 8
  enumerator :: WARPFUSE_ERROR_GPU = 9
  enumerator :: WARPFUSE_ERROR_INTERNAL = 10
end enum

! warpfuse_type
enum, bind(C)
  enumerator :: WARPFUSE_OTHER_TYPE = 0
  enumerator :: WARPFUSE_F32 = 1
  enumerator :: WARPFUSE_F64 = 2
  enumerator :: WARPFUSE_F16 = 3
  enumerator :: WARPFUSE_BF16 = 4
  enumerator :: WARPFUSE_COMPLEX64 = 5
  enumerator :: WARPFUSE_COMPLEX128 = 6
  enumerator :: WARPFUSE_I8 = 7
  enumerator :: WARPFUSE_I16 = 8
  enumerator :: WARPFUSE_I32 = 9
  enumerator :: WARPFUSE_I64 = 10
  enumerator :: WARPFUSE_U8 = 11
  enumerator :: WARPFUSE_U16 = 12
  enumerator :: WARPFUSE_U32 = 13
  enumerator :: WARPFUSE_U64 = 14
  enumerator :: WARPFUSE_BOOL = 15
  enumerator :: WARPFUSE_F8_E4M3 = 16
  enumerator :: WARPFUSE_F8_E4M3FNUZ = 17
  enumerator :: WARPFUSE_F8_E4M3IEEE = 18
  enumerator :: WARPFUSE_F8_E4M3B11FNUZ = 19
  enumerator :: WARPFUSE_F8_E5M2 = 20
  enumerator :: WARPFUSE_F8_E5M2FNUZ = 21
  enumerator :: WARPFUSE_F8_E3M4 = 22
  enumerator :: WARPFUSE_F8_E8M0 = 23
end enum

! warpfuse_memory
enum, bind(C)
  enumerator :: WARPFUSE_HOST = 0
  enumerator :: WARPFUSE_GPU = 1
end enum

! warpfuse_coder
enum, bind(C)
  enumerator :: WARPFUSE_CODER_FAST = 0
  enumerator :: WARPFUSE_CODER_TIGHT = 1
  enumerator :: WARPFUSE_CODER_MAX = 2
end enum
