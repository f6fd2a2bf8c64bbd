//! A binary file object of Python's, as Rust reads and writes one. Its exceptions pass through.

use std::io::{self, Read, Seek, SeekFrom, Write};

use pyo3::prelude::*;
use pyo3::{pybacked::PyBackedBytes, types::PyBytes};

/// The most bytes in one call. Each is copied, since the object may keep what it is given.
const PIECE_LEN: usize = 4 << 20;

pub struct FileObject(pub Py<PyAny>);

impl Write for FileObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(PIECE_LEN)];
        Python::attach(|py| {
            let answer = self.0.call_method1(py, "write", (PyBytes::new(py, piece),))?;
            match answer.extract::<Option<usize>>(py)? {
                Some(len) => Ok(len.min(piece.len())),
                // From a raw file, `None` means that it took no byte, and from other objects all.
                None if self.0.bind(py).is_instance(&py.import("io")?.getattr("RawIOBase")?)? => {
                    Err(io::Error::new(
                        io::ErrorKind::WouldBlock,
                        "the file is full and does not block",
                    ))
                }
                None => Ok(piece.len()),
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Python::attach(|py| {
            self.0.bind(py).getattr_opt("flush")?.map(|flush| flush.call0()).transpose()?;
            Ok(())
        })
    }
}

impl Read for FileObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Python::attach(|py| {
            let answer = self.0.call_method1(py, "read", (buffer.len().min(PIECE_LEN),))?;
            let bytes: PyBackedBytes = answer.extract(py).map_err(PyErr::from)?;
            (&*bytes).read(buffer)
        })
    }
}

impl Seek for FileObject {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let (offset, whence): (i128, _) = match to {
            SeekFrom::Start(at) => (at.into(), 0),
            SeekFrom::Current(by) => (by.into(), 1),
            SeekFrom::End(by) => (by.into(), 2),
        };
        Python::attach(|py| {
            self.0.call_method1(py, "seek", (offset, whence))?;
            Ok(self.0.call_method0(py, "tell")?.extract(py)?)
        })
    }
}
