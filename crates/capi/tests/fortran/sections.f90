! Whole arrays and sections of every type go to frames and come back.

program sections
  use, intrinsic :: iso_fortran_env
  use warpfuse
  implicit none

  call sections_are_used_where_they_lie()
  call components_come_back()
  call every_type_comes_back()
  call every_rank_comes_back()
  call regions_count_from_one()

contains

  include "check.inc"

  subroutine sections_are_used_where_they_lie()
    integer(int32), target :: mesh(-2:9, 0:7, 3:8), back(-2:9, 0:7, 3:8)
    integer(int32), pointer :: shifted(:, :, :)
    integer(int8), allocatable :: frame(:), dense(:)
    type(warpfuse_c_array) :: array
    type(warpfuse_info) :: info
    integer :: i

    mesh = reshape([(i, i = 1, size(mesh))], shape(mesh))
    array = warpfuse_describe(mesh(8:0:-2, 1:6, 4:8:3))
    call check(all(array%shape(:3) == [2, 6, 5] .and. array%strides(:3) == [288, 12, -2]), "no copy")

    call warpfuse_compress(mesh(8:0:-2, 1:6, 4:8:3), frame)
    call warpfuse_compress(mesh(8:0:-2, 1:6, 4:8:3) + 0, dense)
    call check(size(frame) == size(dense), "a section's length")
    call check(all(frame == dense), "a section's bytes")
    call warpfuse_inquire(frame, info)
    call check(all(info%shape == [5, 6, 2]) .and. info%compressed_size == size(frame), "its shape")

    back = 0
    call warpfuse_decompress(frame, back(8:0:-2, 1:6, 4:8:3))
    call check(all(back(8:0:-2, 1:6, 4:8:3) == mesh(8:0:-2, 1:6, 4:8:3)), "its values")
    call check(count(back /= 0) == 60, "its neighbours")

    shifted(-5:, 10:, 0:) => back
    call warpfuse_compress(mesh, frame)
    call warpfuse_decompress(frame, shifted)
    call check(all(back == mesh), "other lower bounds")
    call warpfuse_compress(transpose(mesh(:, :, 5)), frame)
    call warpfuse_decompress(frame, back(0:7, :, 3), start=[1, 1])
    call check(all(back(0:7, :, 3) == transpose(mesh(:5, :, 5))), "a transpose")
  end subroutine

  subroutine components_come_back()
    type :: particle
      real(real64) :: mass
      integer(int32) :: id
    end type
    type(particle), target :: cloud(50), back(50)
    integer(int32), pointer :: ids(:)
    integer(int32) :: dense(50), i
    integer(int8), allocatable :: frame(:)

    cloud = [(particle(i, 7 * i), i = 1, 50)]
    back = particle(-1, 0)
    ids => cloud%id
    call warpfuse_compress(ids, frame)
    call warpfuse_decompress(frame, dense)
    call check(all(dense == cloud%id), "a pointer to components")
    call warpfuse_compress(cloud%id, frame)
    call warpfuse_decompress(frame, dense)
    call check(all(dense == cloud%id), "components")
    call warpfuse_decompress(frame, back%id)
    call check(all(back%id == cloud%id .and. back%mass < 0), "into components")
  end subroutine

  subroutine every_type_comes_back()
    integer :: i
    integer, parameter :: counts(100) = [(i, i = 1, 100)]
    type(warpfuse_options), parameter :: lossy = warpfuse_options(abs=1e-3_real64)
    integer(int8), allocatable :: frame(:)
    integer(int8) :: i8(200)
    integer(int16) :: i16(200)
    integer(int64) :: i64(200)
    real(real32) :: r32(200)
    real(real64) :: r64(200)
    complex(real32) :: c32(200)
    complex(real64) :: c64(200)

    call warpfuse_compress(int(counts, int8), frame)
    call warpfuse_decompress(frame, i8(::2))
    call warpfuse_compress(int(counts, int16), frame)
    call warpfuse_decompress(frame, i16(::2))
    call warpfuse_compress(int(counts, int64), frame)
    call warpfuse_decompress(frame, i64(::2))
    call check(all(i8(::2) == counts .and. i16(::2) == counts .and. i64(::2) == counts), "integers")

    call warpfuse_compress(real(counts, real32), frame, lossy)
    call warpfuse_decompress(frame, r32(::2))
    call warpfuse_compress(real(counts, real64), frame, lossy)
    call warpfuse_decompress(frame, r64(::2))
    call check(all(abs(r32(::2) - counts) <= lossy%abs .and. abs(r64(::2) - counts) <= lossy%abs), "reals")

    call warpfuse_compress(cmplx(counts, -counts, real32), frame)
    call warpfuse_decompress(frame, c32(::2))
    call warpfuse_compress(cmplx(counts, -counts, real64), frame)
    call warpfuse_decompress(frame, c64(200:1:-2))
    call check(all(abs(c32(::2) - cmplx(counts, -counts, real32)) <= 0), "single complex")
    call check(all(abs(c64(200:1:-2) - cmplx(counts, -counts, real64)) <= 0), "double complex")
  end subroutine

  subroutine every_rank_comes_back()
    integer(int32) :: scalar, empty(3, 0), seven(3, 2, 2, 2, 2, 2, 3), eight(3, 2, 2, 2, 2, 2, 2, 2), i
    integer(int32), allocatable :: back7(:, :, :, :, :, :, :), back8(:, :, :, :, :, :, :, :)
    integer(int8), allocatable :: frame(:)
    type(warpfuse_info) :: info

    call warpfuse_compress(42_int32, frame)
    call warpfuse_decompress(frame, scalar)
    call check(scalar == 42, "a scalar")
    call warpfuse_compress(empty, frame)
    call warpfuse_inquire(frame, info)
    call check(all(info%shape == [3, 0]), "an empty array")

    seven = reshape([(i, i = 1, size(seven))], shape(seven))
    allocate(back7(2, 2, 2, 2, 2, 2, 2))
    call warpfuse_compress(seven(2:, :, :, :, :, :, ::2), frame)
    call warpfuse_decompress(frame, back7)
    call check(all(back7 == seven(2:, :, :, :, :, :, ::2)), "a section of 7 axes")

    eight = reshape([(i, i = 1, size(eight))], shape(eight))
    allocate(back8, mold=eight)
    call warpfuse_compress(eight, frame)
    call warpfuse_decompress(frame, back8)
    call check(all(back8 == eight), "8 axes")
    call warpfuse_compress(eight(2:, :, :, :, :, :, :, :), frame, stat=i)
    call check(i == WARPFUSE_ERROR_ARGUMENT, "a section of 8 axes")
  end subroutine

  subroutine regions_count_from_one()
    integer(int32) :: cube(9, 8, 7), box(2, 3, 4), plane(9, 8), one, i
    integer(int8), allocatable :: frame(:)

    cube = reshape([(i, i = 1, size(cube))], shape(cube))
    call warpfuse_compress(cube, frame)
    call warpfuse_decompress(frame, box, start=[8, 2, 4])
    call warpfuse_decompress(frame, plane, start=[1, 1, 6])
    call warpfuse_decompress(frame, one, start=[3, 4, 5])
    call check(all(box == cube(8:, 2:4, 4:)) .and. all(plane == cube(:, :, 6)), "boxes")
    call check(one == cube(3, 4, 5), "one value")

    call warpfuse_decompress(frame, box, start=[9, 2, 4], stat=i)
    call check(i == WARPFUSE_ERROR_ARGUMENT, "a box past the end")
    call warpfuse_decompress(frame, box, start=[0, 1, 1], stat=i)
    call check(i == WARPFUSE_ERROR_ARGUMENT, "an index of 0")
    call warpfuse_decompress(frame, box, start=[1, 1], stat=i)
    call check(i == WARPFUSE_ERROR_ARGUMENT, "too few indices")
  end subroutine

end program
