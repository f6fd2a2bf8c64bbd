//! Stands in for `system.rs`, which documents each item, on systems other than Linux.

#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::{
    fs::{File, Metadata, OpenOptions, Permissions},
    io::{self, ErrorKind},
    path::Path,
};

#[derive(Debug)]
pub struct Access(Permissions);

impl Access {
    pub fn of(_: &Path, metadata: &Metadata) -> Self {
        Self(metadata.permissions())
    }

    pub fn grant(file: &File, replaced: Option<&Self>, sources: &[Self]) -> io::Result<()> {
        let all = replaced.into_iter().chain(sources).map(|access| access.0.clone());
        if let Some(permissions) = all.reduce(narrower) {
            file.set_permissions(permissions).ok();
        }
        Ok(())
    }
}

fn narrower(a: Permissions, b: Permissions) -> Permissions {
    #[cfg(unix)]
    return Permissions::from_mode(a.mode() & b.mode());
    #[cfg(not(unix))]
    if a.readonly() { a } else { b }
}

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    #[cfg(unix)]
    let key = |it: &Metadata| (MetadataExt::dev(it), MetadataExt::ino(it));
    #[cfg(not(unix))]
    let key = |it: &Metadata| (it.len(), it.created().ok(), it.modified().ok());
    key(a) == key(b)
}

pub fn is_stdout(_: &File) -> bool {
    false
}

pub fn was_backdated(_: &Metadata, _: &Metadata) -> bool {
    false
}

pub fn has_writer(_: &File) -> bool {
    false
}

pub fn read_at(mut file: &File, buffer: &mut [u8], at: u64) -> io::Result<usize> {
    static POSITION: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _ours = warpfuse_runtime::lock(&POSITION);
    io::Seek::seek(&mut file, io::SeekFrom::Start(at))?;
    io::Read::read(&mut file, buffer)
}

pub fn open_descriptor(_: &Path) -> io::Result<Option<File>> {
    Ok(None)
}

pub fn appends(_: &File) -> io::Result<bool> {
    Ok(false)
}

pub fn make_private(_: &mut OpenOptions) {}

pub fn create_unnamed(_: &Path, _: &OpenOptions) -> Option<File> {
    None
}

pub fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
