! The functions of warpfuse.h. An optional argument that is left out is passed as NULL.

interface
  type(c_ptr) function warpfuse_c_last_error() bind(C, name="warpfuse_last_error")
    import
  end function

  type(c_ptr) function warpfuse_c_version() bind(C, name="warpfuse_version")
    import
  end function

  integer(c_int) function warpfuse_c_device_open(name, device) bind(C, name="warpfuse_device_open")
    import
    character(kind=c_char), intent(in), optional :: name(*)
    type(c_ptr), intent(out) :: device
  end function

  integer(c_int) function warpfuse_c_device_check(device) bind(C, name="warpfuse_device_check")
    import
    type(c_ptr), value :: device
  end function

  integer(c_int) function warpfuse_c_device_trim(device) bind(C, name="warpfuse_device_trim")
    import
    type(c_ptr), value :: device
  end function

  subroutine warpfuse_c_device_close(device) bind(C, name="warpfuse_device_close")
    import
    type(c_ptr), value :: device
  end subroutine

  integer(c_int) function warpfuse_c_max_frame_size(array, options, size) &
      bind(C, name="warpfuse_max_frame_size")
    import
    type(warpfuse_c_array), intent(in) :: array
    type(warpfuse_c_options), intent(in), optional :: options
    integer(c_size_t), intent(out) :: size
  end function

  integer(c_int) function warpfuse_c_compress(device, array, options, buffer) &
      bind(C, name="warpfuse_compress")
    import
    type(c_ptr), value :: device
    type(warpfuse_c_array), intent(in) :: array
    type(warpfuse_c_options), intent(in), optional :: options
    type(warpfuse_c_buffer), intent(inout) :: buffer
  end function

  integer(c_int) function warpfuse_c_decompress(device, buffer, array) &
      bind(C, name="warpfuse_decompress")
    import
    type(c_ptr), value :: device
    type(warpfuse_c_buffer), intent(in) :: buffer
    type(warpfuse_c_array), intent(in) :: array
  end function

  integer(c_int) function warpfuse_c_decompress_region(device, buffer, start, array) &
      bind(C, name="warpfuse_decompress_region")
    import
    type(c_ptr), value :: device
    type(warpfuse_c_buffer), intent(in) :: buffer
    integer(c_size_t), intent(in), optional :: start(*)
    type(warpfuse_c_array), intent(in) :: array
  end function

  integer(c_int) function warpfuse_c_compress_many(device, count, arrays, options, &
      n_options, buffers) bind(C, name="warpfuse_compress_many")
    import
    type(c_ptr), value :: device
    integer(c_size_t), value :: count, n_options
    type(warpfuse_c_array), intent(in) :: arrays(*)
    type(warpfuse_c_options), intent(in), optional :: options(*)
    type(warpfuse_c_buffer), intent(inout) :: buffers(*)
  end function

  integer(c_int) function warpfuse_c_decompress_many(device, count, buffers, arrays) &
      bind(C, name="warpfuse_decompress_many")
    import
    type(c_ptr), value :: device
    integer(c_size_t), value :: count
    type(warpfuse_c_buffer), intent(in) :: buffers(*)
    type(warpfuse_c_array), intent(in) :: arrays(*)
  end function

  integer(c_int) function warpfuse_c_frame_info(device, buffer, stream, info) &
      bind(C, name="warpfuse_frame_info")
    import
    type(c_ptr), value :: device, stream
    type(warpfuse_c_buffer), intent(in) :: buffer
    type(warpfuse_c_info), intent(inout) :: info
  end function

  integer(c_int) function warpfuse_c_prepare_compress(device, count, arrays, options, &
      n_options, buffers, batch) bind(C, name="warpfuse_prepare_compress")
    import
    type(c_ptr), value :: device
    integer(c_size_t), value :: count, n_options
    type(warpfuse_c_array), intent(in) :: arrays(*)
    type(warpfuse_c_options), intent(in), optional :: options(*)
    type(warpfuse_c_buffer), intent(in) :: buffers(*)
    type(c_ptr), intent(out) :: batch
  end function

  integer(c_int) function warpfuse_c_prepare_decompress(device, count, buffers, arrays, batch) &
      bind(C, name="warpfuse_prepare_decompress")
    import
    type(c_ptr), value :: device
    integer(c_size_t), value :: count
    type(warpfuse_c_buffer), intent(in) :: buffers(*)
    type(warpfuse_c_array), intent(in) :: arrays(*)
    type(c_ptr), intent(out) :: batch
  end function

  integer(c_int) function warpfuse_c_batch_enqueue(batch, stream) &
      bind(C, name="warpfuse_batch_enqueue")
    import
    type(c_ptr), value :: batch, stream
  end function

  integer(c_int) function warpfuse_c_batch_wait(batch, stream, frame_sizes) &
      bind(C, name="warpfuse_batch_wait")
    import
    type(c_ptr), value :: batch, stream
    integer(c_size_t), intent(out), optional :: frame_sizes(*)
  end function

  subroutine warpfuse_c_batch_close(batch) bind(C, name="warpfuse_batch_close")
    import
    type(c_ptr), value :: batch
  end subroutine

  integer(c_int) function warpfuse_c_writer_open(device, path, writer) &
      bind(C, name="warpfuse_writer_open")
    import
    type(c_ptr), value :: device
    character(kind=c_char), intent(in) :: path(*)
    type(c_ptr), intent(out) :: writer
  end function

  integer(c_int) function warpfuse_c_write(writer, name, array, options) &
      bind(C, name="warpfuse_write")
    import
    type(c_ptr), value :: writer
    character(kind=c_char), intent(in) :: name(*)
    type(warpfuse_c_array), intent(in) :: array
    type(warpfuse_c_options), intent(in), optional :: options
  end function

  integer(c_int) function warpfuse_c_write_attribute(writer, name, key, bytes, size) &
      bind(C, name="warpfuse_write_attribute")
    import
    type(c_ptr), value :: writer
    character(kind=c_char), intent(in), optional :: name(*)
    character(kind=c_char), intent(in) :: key(*), bytes(*)
    integer(c_size_t), value :: size
  end function

  integer(c_int) function warpfuse_c_writer_close(writer) bind(C, name="warpfuse_writer_close")
    import
    type(c_ptr), value :: writer
  end function

  subroutine warpfuse_c_writer_discard(writer) bind(C, name="warpfuse_writer_discard")
    import
    type(c_ptr), value :: writer
  end subroutine

  integer(c_int) function warpfuse_c_reader_open(device, path, reader) &
      bind(C, name="warpfuse_reader_open")
    import
    type(c_ptr), value :: device
    character(kind=c_char), intent(in) :: path(*)
    type(c_ptr), intent(out) :: reader
  end function

  integer(c_int) function warpfuse_c_reader_count(reader, count) &
      bind(C, name="warpfuse_reader_count")
    import
    type(c_ptr), value :: reader
    integer(c_size_t), intent(out) :: count
  end function

  integer(c_int) function warpfuse_c_reader_name(reader, index, name) &
      bind(C, name="warpfuse_reader_name")
    import
    type(c_ptr), value :: reader
    integer(c_size_t), value :: index
    type(c_ptr), intent(out) :: name
  end function

  integer(c_int) function warpfuse_c_reader_info(reader, name, info) &
      bind(C, name="warpfuse_reader_info")
    import
    type(c_ptr), value :: reader
    character(kind=c_char), intent(in) :: name(*)
    type(warpfuse_c_info), intent(inout) :: info
  end function

  integer(c_int) function warpfuse_c_read(reader, name, array) bind(C, name="warpfuse_read")
    import
    type(c_ptr), value :: reader
    character(kind=c_char), intent(in) :: name(*)
    type(warpfuse_c_array), intent(in) :: array
  end function

  integer(c_int) function warpfuse_c_read_region(reader, name, start, array) &
      bind(C, name="warpfuse_read_region")
    import
    type(c_ptr), value :: reader
    character(kind=c_char), intent(in) :: name(*)
    integer(c_size_t), intent(in), optional :: start(*)
    type(warpfuse_c_array), intent(in) :: array
  end function

  integer(c_int) function warpfuse_c_read_attribute(reader, name, key, bytes, size) &
      bind(C, name="warpfuse_read_attribute")
    import
    type(c_ptr), value :: reader
    character(kind=c_char), intent(in), optional :: name(*)
    character(kind=c_char), intent(in) :: key(*)
    type(c_ptr), intent(out) :: bytes
    integer(c_size_t), intent(out) :: size
  end function

  subroutine warpfuse_c_reader_close(reader) bind(C, name="warpfuse_reader_close")
    import
    type(c_ptr), value :: reader
  end subroutine
end interface
