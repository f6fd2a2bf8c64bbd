//! Development tasks of warpfuse. Each subcommand has a file of its own.

mod bench;
mod codegen;
mod folder;
mod gpu_test;
mod install;
mod lint;
mod newest;
mod nvdisasm;
mod nvrtc;
mod precompile;
mod programs;
mod python;
mod release;
mod test;
mod wheel;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Development tasks of warpfuse.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test that needs no GPU, fetching NVRTC and nvdisasm if they are missing.
    Test(test::Args),
    /// Run only the tests of the Python package.
    Python(python::Args),
    /// Check formatting, clippy and the API documentation.
    Lint(lint::Args),
    /// Check that the library and the command line build against their newest dependencies.
    Newest(newest::Args),
    /// Show the code that is generated for a spec or a tile copy.
    Codegen(codegen::Args),
    /// Compile the kernels ahead of time, for machines that have no NVRTC.
    Precompile(precompile::Args),
    /// Install the C library, its header and the Fortran module under a prefix.
    Install(install::Args),
    /// Build the command, the C prefix and the wheel, each with the default kernels inside.
    Release(release::Args),
    /// Build a folder that runs the GPU tests on a host with no Rust.
    GpuTest(gpu_test::Args),
    /// Build a folder that measures warpfuse and its peers on a host with no Rust.
    Bench(bench::Args),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(args) => test::run(args),
        Task::Python(args) => python::run(args),
        Task::Lint(args) => lint::run(args),
        Task::Newest(args) => newest::run(args),
        Task::Codegen(args) => codegen::run(args),
        Task::Precompile(args) => precompile::run(args),
        Task::Install(args) => install::run(args),
        Task::Release(args) => release::run(args),
        Task::GpuTest(args) => gpu_test::run(args),
        Task::Bench(args) => bench::run(args),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
