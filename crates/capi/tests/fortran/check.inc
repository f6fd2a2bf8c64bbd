! The first check that fails ends the test.
subroutine check(holds, what)
  logical, intent(in) :: holds
  character(len=*), intent(in) :: what

  if (.not. holds) error stop "failed: " // what
end subroutine
