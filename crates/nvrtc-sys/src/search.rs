//! The order in which places are tried, and the report when none has a usable NVRTC.

use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};

use crate::places::{self, Vars};
use crate::{Nvrtc, OVERRIDE_VAR};

/// Older releases lack C++ features and architectures that the kernels use.
const OLDEST_MAJOR: u32 = 12;
/// The newest major version whose name is guessed, where there is no folder to list or driver to
/// ask.
const NEWEST_KNOWN_MAJOR: u32 = 13;

/// An ordered list of places to look for NVRTC.
///
/// If `WARPFUSE_NVRTC` names a library or its folder, only that is tried. Otherwise the order is
/// `LD_LIBRARY_PATH`, the system loader, `CUDA_HOME`, `CUDA_PATH`, the active conda environment,
/// pip's package folders and `/usr/local/cuda`.
#[derive(Clone, Debug)]
pub struct Search {
    places: Vec<Place>,
    overridden: bool,
}

#[derive(Clone, Debug, PartialEq, Hash, derive_more::Display)]
enum Place {
    /// A library, or a folder of them.
    #[display("{}", _0.display())]
    Path(PathBuf),
    /// The root of a toolkit or conda environment.
    #[display("{}", _0.display())]
    Toolkit(PathBuf),
    /// A folder that pip installs into.
    #[display("{}", _0.join("nvidia").display())]
    SitePackages(PathBuf),
    /// Whatever the system loader finds by name.
    #[display("the system loader")]
    Loader,
}

/// No usable NVRTC was found. The message lists where the search went and what to install.
#[derive(Clone, Debug, thiserror::Error)]
pub struct NotFound {
    /// Each place or library, and what was wrong with it.
    tried: Vec<String>,
    driver_major: Option<u32>,
    overridden: bool,
}

impl Search {
    /// The places that this process's environment names, and the system's.
    pub fn from_env() -> Self {
        let system_wide = places::site_packages_under(Path::new("/usr/local"))
            .into_iter()
            .map(Place::SitePackages)
            .chain([Place::Toolkit("/usr/local/cuda".into())]);
        Self::new(&|name| std::env::var_os(name), Some(Place::Loader), system_wide.collect())
    }

    /// Only the places that the given environment variables name.
    pub fn from_vars(vars: impl Fn(&str) -> Option<OsString>) -> Self {
        Self::new(&vars, None, Vec::new())
    }

    /// Only one library, or one folder.
    pub fn only(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let place = Place::Path(path::absolute(&path).unwrap_or(path));
        Self { places: vec![place], overridden: true }
    }

    fn new(vars: Vars<'_>, loader: Option<Place>, last: Vec<Place>) -> Self {
        if let Some(path) = vars(OVERRIDE_VAR).filter(|path| !path.is_empty()) {
            return Self::only(path);
        }
        let toolkits = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"]
            .into_iter()
            .flat_map(|name| places::paths_in(vars, name));
        let in_order = places::paths_in(vars, "LD_LIBRARY_PATH")
            .into_iter()
            .map(Place::Path)
            .chain(loader)
            .chain(toolkits.map(Place::Toolkit))
            .chain(places::site_packages(vars).into_iter().map(Place::SitePackages))
            .chain(last);
        let mut places = Vec::new();
        for place in in_order {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        Self { places, overridden: false }
    }

    /// Looks first for NVIDIA's wheels in a folder that pip installs into. The override still wins.
    pub fn prefer_site_packages(mut self, folder: impl Into<PathBuf>) -> Self {
        if !self.overridden {
            self.places.insert(0, Place::SitePackages(folder.into()));
        }
        self
    }

    /// Loads the first library whose major version is at least 12 and at most `driver_major`.
    ///
    /// A driver cannot load code from a newer major version. Pass `None` when cross-compiling.
    pub fn load(&self, driver_major: Option<u32>) -> Result<Nvrtc, NotFound> {
        let mut tried = Vec::new();
        for place in &self.places {
            let libraries = place.libraries(driver_major);
            if libraries.is_empty() {
                tried.push(format!("{place}: not there"));
            }
            for library in libraries {
                match load_if_usable(&library, driver_major) {
                    Ok(nvrtc) => return Ok(nvrtc),
                    Err(why) if *place == Place::Loader => tried.push(format!("{place}: {why}")),
                    Err(why) => tried.push(format!("{}: {why}", library.display())),
                }
            }
        }
        Err(NotFound { tried, driver_major, overridden: self.overridden })
    }

    /// A hash of the files that [`load`](Self::load) would choose from, made without loading any.
    ///
    /// While it stays the same, so does the outcome of `load`. A cache can therefore remember
    /// NVRTC's version under it and answer a hit without mapping the library.
    pub fn fingerprint(&self, driver_major: Option<u32>) -> u64 {
        let mut hasher = DefaultHasher::new();
        driver_major.hash(&mut hasher);
        for place in &self.places {
            let files = match place {
                // Installing a library where the loader finds it rewrites this index.
                Place::Loader => vec!["/etc/ld.so.cache".into()],
                Place::Path(_) | Place::Toolkit(_) | Place::SitePackages(_) => {
                    place.libraries(driver_major)
                }
            };
            for file in files {
                let stamp = fs::metadata(&file).ok().map(|meta| (meta.len(), meta.modified().ok()));
                (file, stamp).hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}

fn load_if_usable(library: &Path, driver_major: Option<u32>) -> Result<Nvrtc, String> {
    let check = |major: u32| match driver_major {
        Some(driver) if major > driver => {
            Err(format!("NVRTC {major} is newer than the driver, which supports CUDA {driver}"))
        }
        _ if major < OLDEST_MAJOR => Err(format!("NVRTC {major} is older than {OLDEST_MAJOR}")),
        _ => Ok(()),
    };
    places::major_in_name(library).map_or(Ok(()), check)?;
    let nvrtc = Nvrtc::open(library)?;
    check(nvrtc.version().major)?;
    nvrtc.load_builtins()?;
    Ok(nvrtc)
}

impl Place {
    /// What to hand to the system loader, best first.
    fn libraries(&self, driver_major: Option<u32>) -> Vec<PathBuf> {
        let folders = match self {
            Self::Path(path) if path.is_file() => return vec![path.clone()],
            Self::Path(folder) => vec![folder.clone()],
            Self::Toolkit(root) => places::toolkit_folders(root),
            Self::SitePackages(site) => places::wheel_folders(site),
            Self::Loader => {
                let majors = (OLDEST_MAJOR..=driver_major.unwrap_or(NEWEST_KNOWN_MAJOR)).rev();
                let names = majors.map(|major| format!("libnvrtc.so.{major}").into());
                return names.chain(["libnvrtc.so".into()]).collect();
            }
        };
        folders.iter().flat_map(|folder| places::libraries_in(folder)).collect()
    }
}

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "no usable NVRTC (NVIDIA's run-time compiler) was found. Looked in:")?;
        for line in &self.tried {
            writeln!(f, "  {line}")?;
        }
        if self.overridden {
            writeln!(
                f,
                "{OVERRIDE_VAR} or the program names this path, so no other was searched."
            )?;
        }
        let major = self.driver_major.unwrap_or(NEWEST_KNOWN_MAJOR);
        let wheel = match major {
            ..OLDEST_MAJOR => {
                return write!(f, "Update the driver to one for CUDA {OLDEST_MAJOR} or later.");
            }
            12 => "nvidia-cuda-nvrtc-cu12".to_owned(),
            _ => format!("'nvidia-cuda-nvrtc=={major}.*'"),
        };
        write!(
            f,
            "Install it with `pip install {wheel}`, with `conda install -c conda-forge \
             cuda-nvrtc={major}` or as part of the CUDA {major} toolkit, or set {OVERRIDE_VAR} \
             to the library or its folder."
        )
    }
}
