//! The disk cache: one file for each binary, shared by any number of processes without locks.
//!
//! Files are replaced whole and checked when read, so a race or a crash costs at most a recompile.
//! A cache that cannot be read or written never fails a compile.

use std::cmp::Reverse;
use std::env;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::binary::{Binary, Stored};
use super::request::Key;
use super::sealed::{self, Magic, PARTIAL_EXTENSION};
use crate::{Arch, Error, Result, Version};

const DIR_VAR: &str = "WARPFUSE_CACHE_DIR";
const SWITCH_VAR: &str = "WARPFUSE_CACHE";
const DEFAULT_MAX_BYTES: u64 = 256 << 20;

const ENTRY_MAGIC: Magic = b"wfentry";
const ENTRY_EXTENSION: &str = "wfkernel";
/// Starts a *note*: a file that records which version of NVRTC a search found. With it, a later
/// process can look up entries without loading NVRTC.
const NOTE_MAGIC: Magic = b"wfnvrtc";
const NOTE_EXTENSION: &str = "wfnvrtc";

/// A folder of compiled kernels. It is created when the first one is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskCache {
    dir: PathBuf,
    max_bytes: u64,
}

/// One intact entry of a [`DiskCache`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheEntry {
    /// The entry's file.
    pub path: PathBuf,
    /// The size of that file.
    pub size_bytes: u64,
    /// When it was last written or read by a compiler.
    pub last_used: SystemTime,
    /// The architecture that it was compiled for.
    pub arch: Arch,
    /// The release of NVRTC that compiled it.
    pub nvrtc_version: Version,
    /// The names of its kernels; empty for PTX.
    pub kernels: Vec<String>,
}

struct CacheFile {
    path: PathBuf,
    size_bytes: u64,
    last_used: SystemTime,
}

impl DiskCache {
    /// The user's cache: `WARPFUSE_CACHE_DIR`, or else `warpfuse` under `XDG_CACHE_HOME` or
    /// `~/.cache`. There is none if `WARPFUSE_CACHE` is `off`, or if the user has no home.
    pub fn from_env() -> Option<Self> {
        let var = |name| env::var_os(name).filter(|value| !value.is_empty());
        let switch = var(SWITCH_VAR).unwrap_or_default();
        if ["off", "0", "false"].iter().any(|word| switch.eq_ignore_ascii_case(word)) {
            return None;
        }
        let absolute = |name| var(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let in_home = || Some(absolute("HOME").filter(|home| home.is_dir())?.join(".cache"));
        let default = || Some(absolute("XDG_CACHE_HOME").or_else(in_home)?.join("warpfuse"));
        var(DIR_VAR).map(PathBuf::from).or_else(default).map(Self::at)
    }

    /// A cache in `dir`, capped at 256 MiB. Other files there are left alone.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), max_bytes: DEFAULT_MAX_BYTES }
    }

    /// Changes the cap. Storing an entry evicts the least recently used ones that exceed it.
    #[must_use]
    pub fn with_max_bytes(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    /// The cache's folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The cap on the total size of the cache's files.
    pub fn max_bytes(&self) -> u64 {
        self.max_bytes
    }

    /// The intact entries, most recently used first.
    pub fn list(&self) -> Result<Vec<CacheEntry>> {
        let describe = |file: CacheFile| {
            let binary = Binary(sealed::open(ENTRY_MAGIC, &fs::read(&file.path).ok()?).ok()?);
            Some(CacheEntry {
                path: file.path,
                size_bytes: file.size_bytes,
                last_used: file.last_used,
                arch: binary.arch(),
                nvrtc_version: binary.nvrtc_version(),
                kernels: binary.kernels().into_iter().map(|kernel| kernel.name).collect(),
            })
        };
        let entries = self.files()?.into_iter().filter(|file| file.is(ENTRY_EXTENSION));
        Ok(entries.filter_map(describe).collect())
    }

    pub(super) fn has_entries(&self) -> bool {
        self.files().is_ok_and(|files| files.iter().any(|file| file.is(ENTRY_EXTENSION)))
    }

    /// Deletes the cache's files, and returns how many entries there were, damaged ones included.
    pub fn clear(&self) -> Result<usize> {
        let files = self.files()?;
        files.iter().try_for_each(CacheFile::remove)?;
        Ok(files.iter().filter(|file| file.is(ENTRY_EXTENSION)).count())
    }

    pub(super) fn load(&self, key: &Key) -> Option<Binary> {
        let stored: Stored = read(ENTRY_MAGIC, &self.entry_path(key))?;
        (stored.key == *key).then_some(Binary(stored))
    }

    pub(super) fn store(&self, binary: &Binary) {
        self.write(&self.entry_path(&binary.0.key), &sealed::seal(ENTRY_MAGIC, &binary.0));
    }

    pub(super) fn load_nvrtc_version(&self, search_fingerprint: u64) -> Option<Version> {
        let (major, minor) = read(NOTE_MAGIC, &self.note_path(search_fingerprint))?;
        Some(Version { major, minor })
    }

    pub(super) fn store_nvrtc_version(&self, search_fingerprint: u64, version: Version) {
        let note = sealed::seal(NOTE_MAGIC, &(version.major, version.minor));
        self.write(&self.note_path(search_fingerprint), &note);
    }

    fn entry_path(&self, key: &Key) -> PathBuf {
        let (hash, arch, nvrtc) = (key.source_hash, key.arch, key.nvrtc());
        self.dir.join(format!("{hash:032x}-{arch}-{nvrtc}.{ENTRY_EXTENSION}"))
    }

    fn note_path(&self, search_fingerprint: u64) -> PathBuf {
        self.dir.join(format!("{search_fingerprint:016x}.{NOTE_EXTENSION}"))
    }

    fn write(&self, path: &Path, bytes: &[u8]) {
        let mut folder = DirBuilder::new();
        // The entries are code that this user will run, so no one else may write them.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let written = folder.recursive(true).create(&self.dir);
        if let Err(error) = written.and_then(|()| sealed::write_atomically(path, bytes)) {
            tracing::info!(%error, path = %path.display(), "could not write to the kernel cache");
        } else if let Err(error) = self.evict() {
            tracing::info!(?error, "could not evict from the kernel cache");
        }
    }

    fn evict(&self) -> Result<()> {
        let mut room_bytes = self.max_bytes;
        for file in self.files()? {
            match room_bytes.checked_sub(file.size_bytes) {
                Some(left) => room_bytes = left,
                None => file.remove()?,
            }
        }
        Ok(())
    }

    /// Our files in the folder, most recently used first. Those of a crashed writer are among them.
    fn files(&self) -> Result<Vec<CacheFile>> {
        let listing = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.map_err(Error::io("list", &self.dir))?,
        };
        let describe = |entry: fs::DirEntry| {
            let meta = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            let last_used = meta.modified().ok()?;
            Some(CacheFile { path: entry.path(), size_bytes: meta.len(), last_used })
        };
        let mut files: Vec<_> = listing.flatten().filter_map(describe).collect();
        let ours = [ENTRY_EXTENSION, NOTE_EXTENSION, PARTIAL_EXTENSION];
        files.retain(|file| ours.iter().any(|extension| file.is(extension)));
        files.sort_by_key(|file| Reverse(file.last_used));
        Ok(files)
    }
}

/// Reads a file and marks it as used. One that is missing or damaged is a miss.
fn read<T: serde::de::DeserializeOwned>(magic: Magic, path: &Path) -> Option<T> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.read_to_end(&mut bytes).ok()?;
    // This fails in a read-only cache, which nothing is evicted from anyway.
    file.set_modified(SystemTime::now()).ok();
    sealed::open(magic, &bytes)
        .inspect_err(|reason| tracing::warn!(reason, path = %path.display(), "bad cache entry"))
        .ok()
}

impl CacheFile {
    fn is(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own == extension)
    }

    /// Deletes the file, unless another process already has.
    fn remove(&self) -> Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.map_err(Error::io("remove", &self.path)),
        }
    }
}
