//! Opens the files that a command reads, and remembers them. The list is global, since a process
//! runs one command. The output takes its permissions from these files, and the command fails if
//! one changes meanwhile.

use std::{
    fs::File,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use warpfuse::file::Input;

/// Opens a file that will be read out of order, and gives its length.
pub fn open_input(path: &Path) -> Result<(File, u64)> {
    let (file, input) = Input::open(path)?;
    let len = input.file_len();
    opened().push(input);
    Ok((file, len))
}

/// The inputs that the command is still reading.
pub fn opened() -> MutexGuard<'static, Vec<Input>> {
    static OPENED: Mutex<Vec<Input>> = Mutex::new(Vec::new());
    OPENED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fails if any of those has changed since it was opened.
pub fn check_all() -> Result<()> {
    Ok(opened().iter().try_for_each(Input::check)?)
}
