! Options, files, failures, and C's own calls.

program calls
  use, intrinsic :: iso_c_binding
  use warpfuse
  implicit none

  call options_take_effect()
  call a_file_from_c_has_its_axes_reversed()
  call a_file_comes_back()
  call opening_again_keeps_the_last_file()
  call failures_set_stat_and_errmsg()
  call c_calls_take_descriptions()

contains

  include "check.inc"

  subroutine options_take_effect()
    real(c_double) :: values(1000), back(1000)
    integer(c_int8_t), allocatable :: frame(:), unpredicted(:)
    type(warpfuse_info) :: info
    integer :: i

    values = [(sin(i / 50.0_c_double), i = 1, 1000)]
    values(7:8) = [0.123_c_double, 1.4321_c_double]
    call warpfuse_compress(values, frame, warpfuse_options(abs=0.125, fills=[values(7)], exact_extremes=.true.))
    call warpfuse_decompress(frame, back)
    call warpfuse_inquire(frame, info)
    call check(all(abs(back(7:8) - values(7:8)) <= 0) .and. size(info%fills) == 1, "fills and extremes")

    call warpfuse_compress(values, frame, warpfuse_options(rel=1d-6, range=[0, 100]))
    call warpfuse_inquire(frame, info)
    call check(abs(info%abs - 1d-4) < 1d-15, "a range")
    call warpfuse_compress(values, unpredicted, warpfuse_options(abs=1d-4, predictor="none"))
    call check(size(unpredicted) > size(frame), "a predictor")
    call warpfuse_compress(values, frame, warpfuse_options(fills=[(1d0 * i, i = 1, 9)]), stat=i)
    call check(i == WARPFUSE_ERROR_ARGUMENT .and. size(frame) == info%compressed_size, "too many fills")
  end subroutine

  subroutine a_file_from_c_has_its_axes_reversed()
    type(warpfuse_reader) :: file
    type(warpfuse_info), allocatable :: arrays(:)
    character(len=:), allocatable :: units
    integer(c_int32_t) :: counts(3, 2)

    call warpfuse_open(file, "from_c.wf")
    call warpfuse_inquire(file, arrays)
    call check(size(arrays) == 2, "the count")
    call check(arrays(2)%name == "counts" .and. arrays(2)%type == WARPFUSE_I32, "a name and a type")
    call check(all(arrays(1)%shape == [70, 50]) .and. nint(arrays(1)%fills(1)) == -9999, "a shape and a fill")
    call warpfuse_read(file, "counts", counts)
    call check(all(counts(:, 2) == [21, 22, 23]), "the order")
    call warpfuse_read_attribute(file, "units", units, name=arrays(1)%name)
    call check(units == "K", "an array's attribute")
    call warpfuse_close(file)
  end subroutine

  subroutine a_file_comes_back()
    character(len=20), parameter :: path = "from_fortran.wf", name = "ids"
    type(warpfuse_device) :: device
    type(warpfuse_writer) :: writer
    type(warpfuse_reader) :: reader
    character(len=:), allocatable :: title, empty
    integer(c_int64_t) :: ids(6, 5), back(6, 5)
    complex(c_double_complex) :: psi(7, 3), row(7)
    type(warpfuse_info) :: info
    integer :: i

    ids = reshape([(huge(ids) - i, i = 1, 30)], shape(ids))
    psi = reshape([(cmplx(1d0 / i, 10d0**i, c_double), i = 1, 21)], shape(psi))
    call warpfuse_open(device)
    call warpfuse_open(writer, path, device)
    call warpfuse_write(writer, name, ids(2:5, 5:1:-1))
    call warpfuse_write(writer, "psi", psi, warpfuse_options(pointwise=1d-3))
    call warpfuse_write_attribute(writer, "title", "A run  ")
    call warpfuse_write_attribute(writer, "empty", "")
    call warpfuse_close(writer)
    call warpfuse_open(writer, path)
    call warpfuse_discard(writer)

    back = 0
    call warpfuse_open(reader, "from_fortran.wf", device)
    call warpfuse_read(reader, "ids", back(2:5, 5:1:-1))
    call check(all(back(2:5, :) == ids(2:5, :)) .and. count(back /= 0) == 20, "a section")
    call warpfuse_read(reader, "ids", back(1, 2:4), start=[2, 1])
    call check(all(back(1, 2:4) == ids(3:5, 5)), "a region")
    call warpfuse_inquire(reader, "psi", info)
    call check(all(info%shape == [7, 3]) .and. abs(info%pointwise - 1d-3) <= 0, "a complex array's shape")
    call warpfuse_read(reader, "psi", row, start=[1, 2])
    call check(all(abs(row - psi(:, 2)) <= 1d-3 * abs(psi(:, 2))), "a pointwise bound")
    call warpfuse_read_attribute(reader, "title", title)
    call warpfuse_read_attribute(reader, "empty", empty)
    call check(title == "A run" .and. len(title) == 5 .and. len(empty) == 0, "the file's attributes")
    call warpfuse_close(reader)
    call warpfuse_close(device)
  end subroutine

  subroutine opening_again_keeps_the_last_file()
    character(len=*), parameter :: paths(2) = ["first.wf ", "second.wf"]
    type(warpfuse_writer) :: writer
    type(warpfuse_reader) :: reader
    integer(c_int32_t) :: i, back(2)

    do i = 1, 2
      call warpfuse_open(writer, paths(i))
      call warpfuse_write(writer, "step", [i, i])
    end do
    call warpfuse_close(writer)
    do i = 1, 2
      call warpfuse_open(reader, paths(i))
      call warpfuse_read(reader, "step", back)
      call check(all(back == i), "a file that was left open")
    end do
    call warpfuse_close(reader)
  end subroutine

  subroutine failures_set_stat_and_errmsg()
    type(warpfuse_reader) :: reader
    type(warpfuse_writer) :: writer
    type(warpfuse_device) :: device
    integer(c_int8_t), allocatable :: frame(:)
    character(len=200) :: message
    real(c_float) :: values(10)
    integer :: stat

    values = 1
    call warpfuse_open(reader, "nowhere.wf", stat=stat, errmsg=message)
    call check(stat == WARPFUSE_ERROR_NOT_FOUND .and. index(message, "nowhere.wf") > 0, "a missing file")
    call warpfuse_read(reader, "a", values, stat=stat, errmsg=message)
    call check(stat == WARPFUSE_ERROR_ARGUMENT .and. message == "reader is NULL", "a reader that is not open")
    call warpfuse_close(writer, stat)
    call check(stat == WARPFUSE_ERROR_ARGUMENT, "a writer that is not open")
    call warpfuse_open(device, "cuda:9999", stat)
    call check(stat == WARPFUSE_ERROR_NO_GPU, "a missing GPU")
    call warpfuse_compress(values, frame, stream=c_null_ptr, stat=stat, errmsg=message)
    call check(index(message, "GPU memory needs") > 0 .and. .not. allocated(frame), "a stream with no GPU")
    call warpfuse_decompress([integer(c_int8_t) ::], values, stat=stat)
    call check(stat == WARPFUSE_ERROR_DAMAGED, "an empty frame")
    call warpfuse_compress(values, frame, device=device, stat=stat)
    call check(stat == WARPFUSE_OK, "success")
  end subroutine

  subroutine c_calls_take_descriptions()
    integer(c_int32_t), target :: pairs(2, 100), back(2, 100)
    integer(c_int8_t), target :: rooms(2000, 2)
    type(warpfuse_c_array) :: ins(2), outs(2)
    type(warpfuse_c_buffer) :: buffers(2)
    integer(c_size_t), parameter :: none = 0, two = 2
    type(c_ptr) :: batch
    character(len=200) :: message
    integer :: i

    pairs = reshape([(i * i, i = 1, 200)], shape(pairs))
    do i = 1, 2
      ins(i) = warpfuse_describe(pairs(i, :))
      outs(i) = warpfuse_describe(back(i, :))
      buffers(i) = warpfuse_c_buffer(data=c_loc(rooms(1, i)), size=size(rooms, 1))
    end do
    call warpfuse_check(warpfuse_c_compress_many(c_null_ptr, two, ins, n_options=none, buffers=buffers))
    call warpfuse_check(warpfuse_c_decompress_many(c_null_ptr, two, buffers, outs))
    call check(all(back == pairs) .and. all(buffers%frame_size > 0), "many arrays")
    call warpfuse_check(warpfuse_c_prepare_decompress(c_null_ptr, two, buffers, outs, batch), i, message)
    call check(index(message, "all in GPU memory") > 0, "a batch on the host")
  end subroutine

end program
