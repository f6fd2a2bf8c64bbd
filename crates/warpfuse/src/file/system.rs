//! What inputs and outputs need of Linux. `system/portable.rs` stands in for this module elsewhere.

mod access;

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io::{self, ErrorKind},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, RawFd},
        unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt},
    },
    path::Path,
};

use rustix::fs::{AtFlags, CWD, NFS_SUPER_MAGIC, OFlags};

pub use self::access::Access;

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

pub fn is_stdout(file: &File) -> bool {
    let stdout = io::stdout().as_fd().try_clone_to_owned().and_then(|fd| File::from(fd).metadata());
    let (Ok(stdout), Ok(file)) = (stdout, file.metadata()) else { return false };
    is_same_file(&stdout, &file) && !stdout.file_type().is_char_device()
}

/// Whether a file's status changed with nothing to show for it. That is the only trace left by a
/// writer that puts the old time of modification back, as `cp -p` may.
pub fn was_backdated(before: &Metadata, now: &Metadata) -> bool {
    let time = |it: &Metadata| (it.ctime(), it.ctime_nsec());
    let status = |it: &Metadata| (it.nlink(), it.mode(), it.uid(), it.gid());
    time(before) != time(now) && status(before) == status(now)
}

/// Whether some program is known to have `file` open or mapped for writing. Linux tells only the
/// file's owner, by refusing a lease to read it.
pub fn has_writer(file: &File) -> bool {
    /// The `libc` crate lacks this command of `fcntl`.
    const F_SETSIG: libc::c_int = 10;

    // NFS refuses nearly every lease, whether or not there is a writer.
    if rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type == NFS_SUPER_MAGIC) {
        return false;
    }
    let fcntl = |command, argument: libc::c_int| {
        // SAFETY: `file` is open, and each command below takes an integer and touches no memory.
        let status = unsafe { libc::fcntl(file.as_raw_fd(), command, argument) };
        if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // A writer that came during the lease would raise SIGIO, which kills. SIGURG is ignored.
    fcntl(F_SETSIG, libc::SIGURG)
        .and_then(|()| fcntl(libc::F_SETLEASE, libc::F_RDLCK))
        .and_then(|()| fcntl(libc::F_SETLEASE, libc::F_UNLCK))
        .is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

pub fn read_at(file: &File, buffer: &mut [u8], at: u64) -> io::Result<usize> {
    file.read_at(buffer, at)
}

/// Opens a descriptor for writing, if `path` names one. The folders of `path` must not be links.
pub fn open_descriptor(path: &Path) -> io::Result<Option<File>> {
    let is_in_table =
        path.starts_with("/proc") && path.parent().is_some_and(|it| it.ends_with("fd"));
    let number = path.file_name().and_then(|name| name.to_str()?.parse::<RawFd>().ok());
    let Some(number) = number.filter(|_| is_in_table) else { return Ok(None) };
    if !path.starts_with(fs::canonicalize("/proc/self")?) {
        return File::options().append(true).open(path).map(Some);
    }
    path.symlink_metadata()?;
    // A duplicate shares its position with the original, which opening the path again would not.
    // SAFETY: the descriptor has an entry in /proc, so it is open, and the caller lends it by
    // naming it. It is only duplicated, and never closed.
    let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
    Ok(Some(descriptor.try_clone_to_owned()?.into()))
}

/// Whether every write to `file` goes to its end.
pub fn appends(file: &File) -> io::Result<bool> {
    Ok(rustix::fs::fcntl_getfl(file)?.contains(OFlags::APPEND))
}

/// Keeps a file that `options` create from everyone but its owner.
pub fn make_private(options: &mut OpenOptions) {
    options.mode(0o600);
}

/// A file in `folder` that has no name until it is [linked](link), if the file system has such
/// files. NFS, for one, has not.
pub fn create_unnamed(folder: &Path, options: &OpenOptions) -> Option<File> {
    let file = options.clone().custom_flags(libc::O_TMPFILE).open(folder).ok()?;
    Path::new(&proc_path(&file)).exists().then_some(file)
}

/// Gives a file from [`create_unnamed`] a name, which must be free.
pub fn link(file: &File, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, proc_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

/// Waits until the names in `folder` are on disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // A folder may be writable but not readable, and some file systems cannot sync one.
        Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

fn proc_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
