! The generic calls for values of one type. The file that includes this defines the type and its code.
!
! A section is used where it lies: its strides are the distances between its elements' addresses. No value
! is touched here, so the addresses may be a GPU's.

use warpfuse_frames
use warpfuse_files
implicit none
private
public :: warpfuse_compress, warpfuse_decompress, warpfuse_write, warpfuse_read, warpfuse_describe

interface warpfuse_compress
  module procedure compress_values
end interface

interface warpfuse_decompress
  module procedure decompress_values
end interface

interface warpfuse_write
  module procedure write_values
end interface

interface warpfuse_read
  module procedure read_values
end interface

interface warpfuse_describe
  module procedure describe
end interface

! The most axes that an array with gaps can have.
integer, parameter :: MAX_SECTION_RANK = 7

contains

subroutine compress_values(values, frame, options, device, stream, stat, errmsg)
  VALUE_TYPE, intent(in), target :: values(..)
  integer(c_int8_t), allocatable, intent(inout) :: frame(:)
  type(warpfuse_options), intent(in), optional :: options
  type(warpfuse_device), intent(in), optional :: device
  type(c_ptr), intent(in), optional :: stream
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  call compress_array(describe(values, stream), frame, options, device, stat, errmsg)
end subroutine

subroutine decompress_values(frame, values, start, device, stream, stat, errmsg)
  integer(c_int8_t), intent(in), contiguous :: frame(:)
  VALUE_TYPE, intent(inout), target :: values(..)
  integer, intent(in), optional :: start(:)
  type(warpfuse_device), intent(in), optional :: device
  type(c_ptr), intent(in), optional :: stream
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  call decompress_array(frame, describe(values, stream), start, device, stat, errmsg)
end subroutine

subroutine write_values(writer, name, values, options, stream, stat, errmsg)
  type(warpfuse_writer), intent(in) :: writer
  character(len=*), intent(in) :: name
  VALUE_TYPE, intent(in), target :: values(..)
  type(warpfuse_options), intent(in), optional :: options
  type(c_ptr), intent(in), optional :: stream
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  call write_array(writer, name, describe(values, stream), options, stat, errmsg)
end subroutine

subroutine read_values(reader, name, values, start, stream, stat, errmsg)
  type(warpfuse_reader), intent(in) :: reader
  character(len=*), intent(in) :: name
  VALUE_TYPE, intent(inout), target :: values(..)
  integer, intent(in), optional :: start(:)
  type(c_ptr), intent(in), optional :: stream
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  call read_array(reader, name, describe(values, stream), start, stat, errmsg)
end subroutine

! C's form of an array, whose axes are the other way round. One that has no such form gets no type. The
! values are in GPU memory if there is a stream.
type(warpfuse_c_array) function describe(values, stream) result(array)
  VALUE_TYPE, target :: values(..)
  type(c_ptr), intent(in), optional :: stream
  integer(c_intptr_t) :: first, distance, value_size
  integer(c_size_t) :: extents(rank(values))
  integer :: n_axes, axis

  n_axes = rank(values)
  extents = shape(values, c_size_t)
  array = warpfuse_c_array(rank=n_axes)
  array%shape(n_axes:1:-1) = extents
  if (present(stream)) then
    array%memory = WARPFUSE_GPU
    array%stream = stream
  end if
  ! The last extent of an array of assumed size is -1.
  if (any(extents < 0)) return

  if (all(extents > 0) .and. n_axes > MAX_SECTION_RANK) then
    if (.not. is_contiguous(values)) return
    array%data = c_loc(values)
  else if (all(extents > 0)) then
    array%data = address_of(values, 0)
    first = transfer(array%data, first)
    value_size = storage_size(values) / 8
    do axis = 1, n_axes
      if (extents(axis) == 1) cycle
      distance = transfer(address_of(values, axis), first) - first
      if (mod(distance, value_size) /= 0) return
      array%strides(n_axes + 1 - axis) = distance / value_size
    end do
  end if
  array%type = TYPE_CODE
end function

! The address of the first value's neighbour along an axis, or for the axis 0, of the first value.
!
! gfortran lets the lower bounds of a caller's pointer show through, but those of a section are always 1.
type(c_ptr) function address_of(values, axis)
  VALUE_TYPE, target :: values(..)
  integer, intent(in) :: axis
  integer(c_ptrdiff_t) :: i(0:MAX_SECTION_RANK)

  i = 1
  i(axis) = 2
  address_of = c_null_ptr
  select rank (values)
  rank (0)
    address_of = c_loc(values)
  rank (1)
    associate (whole => values(:))
      address_of = c_loc(whole(i(1)))
    end associate
  rank (2)
    associate (whole => values(:, :))
      address_of = c_loc(whole(i(1), i(2)))
    end associate
  rank (3)
    associate (whole => values(:, :, :))
      address_of = c_loc(whole(i(1), i(2), i(3)))
    end associate
  rank (4)
    associate (whole => values(:, :, :, :))
      address_of = c_loc(whole(i(1), i(2), i(3), i(4)))
    end associate
  rank (5)
    associate (whole => values(:, :, :, :, :))
      address_of = c_loc(whole(i(1), i(2), i(3), i(4), i(5)))
    end associate
  rank (6)
    associate (whole => values(:, :, :, :, :, :))
      address_of = c_loc(whole(i(1), i(2), i(3), i(4), i(5), i(6)))
    end associate
  rank (7)
    associate (whole => values(:, :, :, :, :, :, :))
      address_of = c_loc(whole(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
    end associate
  end select
end function

#undef VALUE_TYPE
#undef TYPE_CODE
