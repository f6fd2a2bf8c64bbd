//! Library discovery, against stand-ins for NVRTC that the host C compiler builds.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use warpfuse_nvrtc_sys::{Search, Version};

const SITE: &str = "venv/lib/python3.12/site-packages";

/// A folder that plays the root of a machine.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn write(&self, relative: &str, text: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn build(&self, relative: &str, source: &str) -> PathBuf {
        let (library, source) = (self.write(relative, ""), self.write("library.c", source));
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source);
        assert!(cc.status().expect("a C compiler is installed").success());
        library
    }

    /// Installs a library that exports NVRTC's names and reports version `major`.4.
    fn install(&self, relative: &str, major: u32) -> PathBuf {
        let mut source =
            format!("int nvrtcVersion(int *a, int *b) {{ *a = {major}; *b = 4; return 0; }}\n");
        let others = "GetErrorString GetNumSupportedArchs GetSupportedArchs CreateProgram \
            DestroyProgram CompileProgram GetProgramLogSize GetProgramLog GetPTXSize GetPTX \
            GetCUBINSize GetCUBIN";
        for name in others.split(' ') {
            source += &format!("int nvrtc{name}(void) {{ return 1; }}\n");
        }
        self.build(relative, &source)
    }

    fn search(&self, vars: &[(&str, &str)]) -> Search {
        Search::from_vars(|wanted| {
            let (_, relative) = vars.iter().find(|(name, _)| *name == wanted)?;
            Some(self.path(relative).into())
        })
    }
}

#[track_caller]
fn assert_finds(search: &Search, driver_major: Option<u32>, library: &Path) {
    assert_eq!(search.load(driver_major).unwrap().path(), library);
}

#[track_caller]
fn assert_fails(search: &Search, driver_major: Option<u32>, parts: &[&str]) {
    let message = search.load(driver_major).unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is missing from:\n{message}");
    }
}

#[test]
fn only_a_versioned_name_in_each_kind_of_place() {
    for (var, value, folder) in [
        ("WARPFUSE_NVRTC", "opt", "opt"),
        ("WARPFUSE_NVRTC", "opt/libnvrtc.so.12", "opt"),
        ("LD_LIBRARY_PATH", "opt", "opt"),
        ("CUDA_HOME", "cuda", "cuda/lib64"),
        ("CUDA_PATH", "cuda", "cuda/targets/sbsa-linux/lib"),
        ("CONDA_PREFIX", "env", "env/lib"),
        ("PYTHONPATH", "packages", "packages/nvidia/cuda_nvrtc/lib"),
        ("HOME", "me", "me/.local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib"),
    ] {
        let machine = Machine::new();
        let library = machine.install(&format!("{folder}/libnvrtc.so.12"), 12);
        let nvrtc = machine.search(&[(var, value)]).load(Some(13)).unwrap();
        assert_eq!((nvrtc.path(), nvrtc.version()), (&*library, Version { major: 12, minor: 4 }));
    }
}

#[test]
fn the_system_loader_is_asked_by_name() {
    // The loader reads its path at start-up, so the search runs in a second copy of this test.
    if std::env::var_os("WARPFUSE_TEST_CHILD").is_some() {
        return assert_finds(&Search::from_env(), Some(12), Path::new("libnvrtc.so.12"));
    }
    let machine = Machine::new();
    machine.install("lib/libnvrtc.so.12", 12);
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "the_system_loader_is_asked_by_name"])
        .env_clear()
        // The search skips a relative folder, which leaves it to the loader.
        .envs([("WARPFUSE_TEST_CHILD", "1"), ("LD_LIBRARY_PATH", "lib")])
        .current_dir(machine.path(""))
        .output()
        .unwrap();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stdout));
}

#[test]
fn only_a_pip_wheel() {
    let machine = Machine::new();
    let library = machine.install(&format!("{SITE}/nvidia/cu13/lib/libnvrtc.so.13"), 13);
    machine.write("venv/bin/python3", "");
    assert_finds(&machine.search(&[("VIRTUAL_ENV", "venv")]), Some(13), &library);
    assert_finds(&machine.search(&[("PATH", "venv/bin")]), None, &library);
    assert_finds(&machine.search(&[]).prefer_site_packages(machine.path(SITE)), None, &library);
}

#[test]
fn the_builtins_beside_the_library_are_loaded() {
    let machine = Machine::new();
    machine.install("opt/libnvrtc.so.13", 13);
    let builtins = machine.build("opt/libnvrtc-builtins.so.13.4", "int builtins;");
    machine.search(&[("WARPFUSE_NVRTC", "opt")]).load(None).unwrap();
    let mapped = fs::read_to_string("/proc/self/maps").unwrap();
    assert!(mapped.contains(builtins.canonicalize().unwrap().to_str().unwrap()));
}

#[test]
fn a_release_newer_than_the_driver_is_passed_over() {
    let machine = Machine::new();
    let search = machine.search(&[("VIRTUAL_ENV", "venv")]);
    assert_fails(&search, Some(12), &["pip install nvidia-cuda-nvrtc-cu12"]);

    let newer = machine.install(&format!("{SITE}/nvidia/cu13/lib/libnvrtc.so.13"), 13);
    let search = machine.search(&[("VIRTUAL_ENV", "venv")]);
    assert_fails(&search, Some(12), &["libnvrtc.so.13: NVRTC 13 is newer", "supports CUDA 12"]);

    let older = machine.install(&format!("{SITE}/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"), 12);
    assert_finds(&search, Some(12), &older);
    assert_finds(&search, Some(13), &newer);
}

#[test]
fn the_version_inside_counts_when_the_name_has_none() {
    for (major, complaint) in [(13, "NVRTC 13 is newer"), (11, "NVRTC 11 is older than 12")] {
        let machine = Machine::new();
        machine.install("opt/libnvrtc.so", major);
        assert_fails(&machine.search(&[("LD_LIBRARY_PATH", "opt")]), Some(12), &[complaint]);
    }
}

#[test]
fn broken_libraries_are_reported_and_passed_over() {
    let machine = Machine::new();
    machine.write("opt/libnvrtc.so.13", "not a library");
    machine.build("opt/libnvrtc.so.12", "int something_else;");
    let search = machine.search(&[("LD_LIBRARY_PATH", "opt"), ("CUDA_HOME", "cuda")]);
    assert_fails(&search, None, &["opt/libnvrtc.so.13: ", "nvrtcVersion"]);
    assert_finds(&search, None, &machine.install("cuda/lib64/libnvrtc.so.12", 12));
}

#[test]
fn with_none_the_error_lists_the_places_and_what_to_install() {
    let machine = Machine::new();
    machine.write(&format!("{SITE}/six.py"), "");
    let search = machine.search(&[
        ("LD_LIBRARY_PATH", "opt"),
        ("CUDA_HOME", "cuda"),
        ("CONDA_PREFIX", "env"),
        ("VIRTUAL_ENV", "venv"),
    ]);
    let places = ["opt: not there", "cuda: not there", "env: not there", "site-packages/nvidia"];
    assert_fails(&search, Some(13), &places);
    assert_fails(
        &search,
        Some(13),
        &["nvidia-cuda-nvrtc==13.*", "conda install", "WARPFUSE_NVRTC"],
    );
    assert_fails(&search, Some(11), &["Update the driver"]);
}

#[test]
fn a_wrong_override_is_an_error_even_if_another_library_would_do() {
    let machine = Machine::new();
    machine.install("cuda/lib64/libnvrtc.so.12", 12);
    let search = machine.search(&[("WARPFUSE_NVRTC", "typo"), ("CUDA_HOME", "cuda")]);
    assert_fails(&search, None, &["typo: not there", "no other was searched"]);
}

#[test]
fn the_fingerprint_follows_the_files_and_the_driver() {
    let machine = Machine::new();
    let search = machine.search(&[("CUDA_HOME", "cuda")]);
    let empty = search.fingerprint(None);
    machine.write("cuda/lib64/libnvrtc.so.12", "one release");
    let installed = search.fingerprint(None);
    assert_ne!(installed, empty);
    assert_eq!(installed, search.fingerprint(None));
    assert_ne!(installed, search.fingerprint(Some(12)));
    machine.write("cuda/lib64/libnvrtc.so.12", "the release after");
    assert_ne!(installed, search.fingerprint(None));
}
