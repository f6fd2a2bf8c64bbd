! A sound wave spreads through a box. Every so often the pressure goes to a compressed snapshot, straight
! from between its ghost cells. The run is then repeated, and held against the snapshots.

program wave
  use, intrinsic :: iso_fortran_env, only: real32, real64
  use warpfuse
  implicit none

  integer, parameter :: nx = 40, ny = 32, nz = 24, n_snapshots = 3, steps_between = 10
  real(real64), parameter :: bound = 1e-4_real64
  real(real32), save, dimension(0:nx + 1, 0:ny + 1, 0:nz + 1) :: pressure, rate
  character(len=32) :: paths(n_snapshots)
  integer :: n

  call start()
  do n = 1, n_snapshots
    call advance()
    write (paths(n), '("wave_", i4.4, ".wf")') n * steps_between
    call write_snapshot(paths(n))
  end do

  call start()
  do n = 1, n_snapshots
    call advance()
    call check_snapshot(paths(n))
  end do

contains

  subroutine start()
    integer :: i, j, k

    pressure = 0
    rate = 0
    do concurrent (k = 1:nz, j = 1:ny, i = 1:nx)
      pressure(i, j, k) = exp(-real((i - 15)**2 + (j - 16)**2 + (k - 12)**2, real32) / 20)
    end do
  end subroutine

  subroutine advance()
    integer :: step, i, j, k

    do step = 1, steps_between
      do concurrent (k = 1:nz, j = 1:ny, i = 1:nx)
        rate(i, j, k) = rate(i, j, k) + 0.25 * (pressure(i - 1, j, k) + pressure(i + 1, j, k) &
            + pressure(i, j - 1, k) + pressure(i, j + 1, k) &
            + pressure(i, j, k - 1) + pressure(i, j, k + 1) - 6 * pressure(i, j, k))
      end do
      pressure = pressure + rate
    end do
  end subroutine

  ! No call here has stat=, so a failure would end the program with its message.
  subroutine write_snapshot(path)
    character(len=*), intent(in) :: path
    type(warpfuse_writer) :: file

    call warpfuse_open(file, path)
    call warpfuse_write(file, "pressure", pressure(1:nx, 1:ny, 1:nz), &
        warpfuse_options(abs=bound, coder=WARPFUSE_CODER_MAX))
    call warpfuse_write_attribute(file, "units", "Pa", name="pressure")
    call warpfuse_close(file)
  end subroutine

  subroutine check_snapshot(path)
    character(len=*), intent(in) :: path
    type(warpfuse_reader) :: file
    type(warpfuse_info) :: info
    real(real32), allocatable :: saved(:, :, :)
    real(real32) :: plane(nx, ny)

    call warpfuse_open(file, path)
    call warpfuse_inquire(file, "pressure", info)
    allocate(saved(info%shape(1), info%shape(2), info%shape(3)))
    call warpfuse_read(file, "pressure", saved)
    call warpfuse_read(file, "pressure", plane, start=[1, 1, nz / 2])
    call warpfuse_close(file)

    print '(a, ": ", i0, " of ", i0, " bytes")', trim(path), info%compressed_size, 4 * size(saved)
    if (.not. all(abs(real(saved, real64) - pressure(1:nx, 1:ny, 1:nz)) <= bound)) then
      error stop "the snapshot is out of bounds"
    end if
    if (.not. all(abs(real(plane, real64) - pressure(1:nx, 1:ny, nz / 2)) <= bound)) then
      error stop "the plane is out of bounds"
    end if
  end subroutine

end program
