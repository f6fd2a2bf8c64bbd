! Frames in host memory, for arrays that have been described.

use warpfuse_common
implicit none

interface warpfuse_inquire
  module procedure inquire_frame
end interface

contains

subroutine compress_array(array, frame, options, device, stat, errmsg)
  type(warpfuse_c_array), intent(in) :: array
  integer(c_int8_t), allocatable, intent(inout) :: frame(:)
  type(warpfuse_options), intent(in), optional :: options
  type(warpfuse_device), intent(in), optional :: device
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  integer(c_int8_t), allocatable, target :: room(:), exact(:)
  type(warpfuse_c_buffer) :: buffer
  integer(c_int) :: status
  integer :: lack

  if (.not. is_described(array, stat, errmsg)) return
  status = warpfuse_c_max_frame_size(array, c_options(options), buffer%size)
  call warpfuse_check(status, stat, errmsg)
  if (status /= WARPFUSE_OK) return
  ! Pages that are never written are never backed by memory.
  allocate(room(buffer%size), stat=lack)
  if (lack == 0) then
    buffer%data = c_loc(room)
    status = warpfuse_c_compress(handle_of(device), array, c_options(options), buffer)
    call warpfuse_check(status, stat, errmsg)
    if (status /= WARPFUSE_OK) return
    allocate(exact(buffer%frame_size), stat=lack, source=room(:buffer%frame_size))
  end if
  if (lack /= 0) then
    call fail(WARPFUSE_ERROR_OUT_OF_MEMORY, "cannot allocate the frame", stat, errmsg)
    return
  end if
  call move_alloc(exact, frame)
end subroutine

subroutine decompress_array(frame, array, start, device, stat, errmsg)
  integer(c_int8_t), intent(in), contiguous, target :: frame(:)
  type(warpfuse_c_array), intent(in) :: array
  integer, intent(in), optional :: start(:)
  type(warpfuse_device), intent(in), optional :: device
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  type(warpfuse_c_array) :: box
  integer(c_size_t), allocatable :: first(:)
  integer(c_int) :: status

  if (.not. is_placed(array, start, box, first, stat, errmsg)) return
  status = warpfuse_c_decompress_region(handle_of(device), buffer_of(frame), first, box)
  call warpfuse_check(status, stat, errmsg)
end subroutine

subroutine inquire_frame(frame, info, stat, errmsg)
  integer(c_int8_t), intent(in), contiguous, target :: frame(:)
  type(warpfuse_info), intent(out) :: info
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  type(warpfuse_c_info) :: found

  call warpfuse_check(warpfuse_c_frame_info(c_null_ptr, buffer_of(frame), c_null_ptr, found), stat, errmsg)
  call copy_info(found, "", info)
end subroutine

type(warpfuse_c_buffer) function buffer_of(frame)
  integer(c_int8_t), intent(in), target :: frame(:)

  buffer_of = warpfuse_c_buffer(size=size(frame, kind=c_size_t))
  if (buffer_of%size > 0) buffer_of%data = c_loc(frame(1))
end function
