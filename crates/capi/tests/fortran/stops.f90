! A failure with no stat= ends the program with its message.

program stops
  use warpfuse
  implicit none
  type(warpfuse_reader) :: reader

  call warpfuse_open(reader, "nowhere.wf")
  print *, "it went on"
end program
