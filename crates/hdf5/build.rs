//! Keeps the plugin in memory once it is loaded.

fn main() {
    // HDF5 unloads its plugins when it closes, but our threads would still be running their code.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
