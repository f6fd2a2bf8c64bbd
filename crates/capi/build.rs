//! Gives the shared library the name that it is installed under.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // The library starts threads that never end, so `dlclose` must leave its code in place.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libwarpfuse.so.0,-z,nodelete");
    }
}
