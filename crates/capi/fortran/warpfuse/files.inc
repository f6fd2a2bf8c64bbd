! Files, for arrays that have been described.

use warpfuse_common
implicit none

type :: warpfuse_writer
  type(c_ptr) :: handle = c_null_ptr
end type

type :: warpfuse_reader
  type(c_ptr) :: handle = c_null_ptr
end type

interface warpfuse_open
  module procedure open_writer, open_reader
end interface

interface warpfuse_close
  module procedure close_writer, close_reader
end interface

interface warpfuse_inquire
  module procedure inquire_one, inquire_all
end interface

contains

! As Fortran's own open does, this first closes a file that is still open, and keeps it.
subroutine open_writer(writer, path, device, stat, errmsg)
  type(warpfuse_writer), intent(inout) :: writer
  character(len=*), intent(in) :: path
  type(warpfuse_device), intent(in), optional :: device
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  if (c_associated(writer%handle)) then
    call close_writer(writer, stat, errmsg)
    if (present(stat)) then
      if (stat /= WARPFUSE_OK) return
    end if
  end if
  call warpfuse_check(warpfuse_c_writer_open(handle_of(device), c_text(path), writer%handle), stat, errmsg)
end subroutine

subroutine write_array(writer, name, array, options, stat, errmsg)
  type(warpfuse_writer), intent(in) :: writer
  character(len=*), intent(in) :: name
  type(warpfuse_c_array), intent(in) :: array
  type(warpfuse_options), intent(in), optional :: options
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  if (.not. is_described(array, stat, errmsg)) return
  call warpfuse_check(warpfuse_c_write(writer%handle, c_text(name), array, c_options(options)), stat, errmsg)
end subroutine

subroutine warpfuse_write_attribute(writer, key, text, name, stat, errmsg)
  type(warpfuse_writer), intent(in) :: writer
  character(len=*), intent(in) :: key, text
  character(len=*), intent(in), optional :: name
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  integer(c_size_t) :: length
  integer(c_int) :: status

  length = len_trim(text, c_size_t)
  if (present(name)) then
    status = warpfuse_c_write_attribute(writer%handle, c_text(name), c_text(key), text, length)
  else
    status = warpfuse_c_write_attribute(writer%handle, key=c_text(key), bytes=text, size=length)
  end if
  call warpfuse_check(status, stat, errmsg)
end subroutine

subroutine close_writer(writer, stat, errmsg)
  type(warpfuse_writer), intent(inout) :: writer
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  call warpfuse_check(warpfuse_c_writer_close(writer%handle), stat, errmsg)
  writer%handle = c_null_ptr
end subroutine

subroutine warpfuse_discard(writer)
  type(warpfuse_writer), intent(inout) :: writer

  call warpfuse_c_writer_discard(writer%handle)
  writer%handle = c_null_ptr
end subroutine

subroutine open_reader(reader, path, device, stat, errmsg)
  type(warpfuse_reader), intent(inout) :: reader
  character(len=*), intent(in) :: path
  type(warpfuse_device), intent(in), optional :: device
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg

  call close_reader(reader)
  call warpfuse_check(warpfuse_c_reader_open(handle_of(device), c_text(path), reader%handle), stat, errmsg)
end subroutine

subroutine inquire_one(reader, name, info, stat, errmsg)
  type(warpfuse_reader), intent(in) :: reader
  character(len=*), intent(in) :: name
  type(warpfuse_info), intent(out) :: info
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  type(warpfuse_c_info) :: found

  call warpfuse_check(warpfuse_c_reader_info(reader%handle, c_text(name), found), stat, errmsg)
  call copy_info(found, trim(name), info)
end subroutine

subroutine inquire_all(reader, infos, stat, errmsg)
  type(warpfuse_reader), intent(in) :: reader
  type(warpfuse_info), allocatable, intent(out) :: infos(:)
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  character(len=:), allocatable :: name
  type(warpfuse_c_info) :: found
  type(c_ptr) :: c_name
  integer(c_size_t) :: n_arrays, i
  integer(c_int) :: status

  status = warpfuse_c_reader_count(reader%handle, n_arrays)
  allocate(infos(n_arrays))
  do i = 1, n_arrays
    status = warpfuse_c_reader_name(reader%handle, i - 1, c_name)
    if (status /= WARPFUSE_OK) exit
    call copy_text(c_name, name)
    status = warpfuse_c_reader_info(reader%handle, name // c_null_char, found)
    if (status /= WARPFUSE_OK) exit
    call copy_info(found, name, infos(i))
  end do
  call warpfuse_check(status, stat, errmsg)
end subroutine

subroutine read_array(reader, name, array, start, stat, errmsg)
  type(warpfuse_reader), intent(in) :: reader
  character(len=*), intent(in) :: name
  type(warpfuse_c_array), intent(in) :: array
  integer, intent(in), optional :: start(:)
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  type(warpfuse_c_array) :: box
  integer(c_size_t), allocatable :: first(:)

  if (.not. is_placed(array, start, box, first, stat, errmsg)) return
  call warpfuse_check(warpfuse_c_read_region(reader%handle, c_text(name), first, box), stat, errmsg)
end subroutine

subroutine warpfuse_read_attribute(reader, key, text, name, stat, errmsg)
  type(warpfuse_reader), intent(in) :: reader
  character(len=*), intent(in) :: key
  character(len=:), allocatable, intent(out) :: text
  character(len=*), intent(in), optional :: name
  integer, intent(out), optional :: stat
  character(len=*), intent(inout), optional :: errmsg
  type(c_ptr) :: bytes
  integer(c_size_t) :: length
  integer(c_int) :: status

  if (present(name)) then
    status = warpfuse_c_read_attribute(reader%handle, c_text(name), c_text(key), bytes, length)
  else
    status = warpfuse_c_read_attribute(reader%handle, key=c_text(key), bytes=bytes, size=length)
  end if
  call warpfuse_check(status, stat, errmsg)
  if (status == WARPFUSE_OK) call copy_text(bytes, text, length)
end subroutine

subroutine close_reader(reader)
  type(warpfuse_reader), intent(inout) :: reader

  call warpfuse_c_reader_close(reader%handle)
  reader%handle = c_null_ptr
end subroutine
