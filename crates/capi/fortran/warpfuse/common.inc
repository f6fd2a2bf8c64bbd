! Devices, options, descriptions and failures, and the step from Fortran's conventions to C's.

use warpfuse_c
implicit none

! The CPU, until it is opened.
type :: warpfuse_device
  type(c_ptr) :: handle = c_null_ptr
end type

! How to compress, as for the struct of this name in warpfuse.h.
type :: warpfuse_options
  real(c_double) :: abs = 0, rel = 0, pointwise = 0, range(2) = 0
  real(c_double), allocatable :: fills(:)
  integer :: coder = WARPFUSE_CODER_FAST
  logical :: exact_extremes = .false.
  character(len=31) :: predictor = ""
end type

! A description of a compressed array, with the fastest axis first. A frame's name is empty.
type :: warpfuse_info
  character(len=:), allocatable :: name
  integer :: type = WARPFUSE_OTHER_TYPE
  integer(c_int64_t), allocatable :: shape(:)
  integer(c_int64_t) :: compressed_size = 0
  real(c_double) :: abs = 0, pointwise = 0
  real(c_double), allocatable :: fills(:)
end type

interface warpfuse_open
  module procedure open_device
end interface

interface warpfuse_close
  module procedure close_device
end interface

interface
  integer(c_size_t) function c_length(text) bind(C, name="strlen")
    import
    type(c_ptr), value :: text
  end function
end interface

contains

subroutine open_device(device, name, stat, errmsg)
  type(warpfuse_device), intent(inout) :: device
  character(len=*), intent(in), optional :: name
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  call close_device(device)
  if (present(name)) then
    call warpfuse_check(warpfuse_c_device_open(c_text(name), device%handle), stat, errmsg)
  else
    call warpfuse_check(warpfuse_c_device_open(device=device%handle), stat, errmsg)
  end if
end subroutine

subroutine close_device(device)
  type(warpfuse_device), intent(inout) :: device

  call warpfuse_c_device_close(device%handle)
  device%handle = c_null_ptr
end subroutine

type(c_ptr) function handle_of(device)
  type(warpfuse_device), intent(in), optional :: device

  handle_of = c_null_ptr
  if (present(device)) handle_of = device%handle
end function

! Reports the status of a C call as Fortran's own statements do. Without stat, a failure ends the program.
subroutine warpfuse_check(status, stat, errmsg)
  integer(c_int), intent(in) :: status
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  character(len=:), allocatable :: message

  if (present(stat)) stat = status
  if (status == WARPFUSE_OK) return
  call copy_text(warpfuse_c_last_error(), message)
  call fail(status, message, stat, errmsg)
end subroutine

subroutine fail(status, message, stat, errmsg)
  integer(c_int), intent(in) :: status
  character(len=*), intent(in) :: message
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  if (.not. present(stat)) error stop "warpfuse: " // message
  stat = status
  if (present(errmsg)) errmsg = message
end subroutine

! A name without its trailing blanks, as a C string.
function c_text(text)
  character(len=*), intent(in) :: text
  character(kind=c_char, len=len_trim(text) + 1) :: c_text

  c_text = trim(text) // c_null_char
end function

! Copies n_bytes bytes, or without that argument, a whole C string.
subroutine copy_text(from, text, n_bytes)
  type(c_ptr), intent(in) :: from
  character(len=:), allocatable, intent(out) :: text
  integer(c_size_t), intent(in), optional :: n_bytes
  character(kind=c_char), pointer :: letters(:)
  integer(c_size_t) :: length, i

  if (present(n_bytes)) then
    length = n_bytes
  else
    length = c_length(from)
  end if
  allocate(character(len=length) :: text)
  call c_f_pointer(from, letters, [length])
  do i = 1, length
    text(i:i) = letters(i)
  end do
end subroutine

type(warpfuse_c_options) function c_options(options)
  type(warpfuse_options), intent(in), optional :: options
  integer :: i

  c_options = warpfuse_c_options()
  if (.not. present(options)) return
  c_options%abs = options%abs
  c_options%rel = options%rel
  c_options%pointwise = options%pointwise
  c_options%range = options%range
  c_options%coder = int(options%coder, c_int32_t)
  if (options%exact_extremes) c_options%exact_extremes = 1
  do i = 1, len_trim(options%predictor)
    c_options%predictor(i) = options%predictor(i:i)
  end do
  if (.not. allocated(options%fills)) return
  ! The library refuses a count that is too great.
  c_options%n_fills = size(options%fills)
  do i = 1, min(size(options%fills), WARPFUSE_MAX_FILLS)
    c_options%fills(i) = options%fills(lbound(options%fills, 1) + i - 1)
  end do
end function

subroutine copy_info(from, name, info)
  type(warpfuse_c_info), intent(in) :: from
  character(len=*), intent(in) :: name
  type(warpfuse_info), intent(out) :: info

  info%name = name
  info%type = from%type
  info%shape = from%shape(from%rank:1:-1)
  info%compressed_size = from%compressed_size
  info%abs = from%abs
  info%pointwise = from%pointwise
  info%fills = from%fills(:from%n_fills)
end subroutine

! Whether describe, in typed.inc, could give the array a form in C. If not, this reports the
! failure.
logical function is_described(array, stat, errmsg)
  type(warpfuse_c_array), intent(in) :: array
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  is_described = array%type /= WARPFUSE_OTHER_TYPE
  if (is_described) return
  call fail(WARPFUSE_ERROR_ARGUMENT, "the array has an assumed size, or gaps that are not whole " // &
      "values, or gaps and more than 7 axes; pass a section or a copy", stat, errmsg)
end function

! Gives C's form of the box that an array covers from start. If start has more axes, the box has extent 1
! along the last of them. Without start, first stays unallocated, and so is passed on as NULL.
logical function is_placed(array, start, box, first, stat, errmsg)
  type(warpfuse_c_array), intent(in) :: array
  integer, intent(in), optional :: start(:)
  type(warpfuse_c_array), intent(out) :: box
  integer(c_size_t), allocatable, intent(out) :: first(:)
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  integer(c_size_t) :: n_added

  box = array
  is_placed = is_described(array, stat, errmsg)
  if (.not. (is_placed .and. present(start))) return
  n_added = size(start) - array%rank
  is_placed = n_added >= 0 .and. size(start) <= WARPFUSE_MAX_RANK .and. all(start >= 1)
  if (.not. is_placed) then
    call fail(WARPFUSE_ERROR_ARGUMENT, "start needs an index of 1 or more for each axis", stat, errmsg)
    return
  end if
  first = start(size(start):1:-1) - 1
  box%rank = size(start)
  box%shape = eoshift(array%shape, -n_added, 1_c_size_t)
  box%strides = eoshift(array%strides, -n_added)
end function
