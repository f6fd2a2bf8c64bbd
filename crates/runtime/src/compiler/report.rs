//! The resources of each kernel, read from the report that ptxas adds to the log.

/// What one kernel uses, according to ptxas.
#[derive(Clone, Debug, Default, PartialEq, Eq, derive_more::Display)]
#[display(
    "{name}: {registers} registers, {static_shared_bytes} B static shared, {stack_bytes} B stack, \
     {spill_store_bytes} B spill stores, {spill_load_bytes} B spill loads"
)]
#[non_exhaustive]
pub struct KernelReport {
    /// The entry point.
    pub name: String,
    /// Registers for each thread.
    pub registers: u32,
    /// Local memory for each thread: spills, arrays indexed at run time and calls.
    pub stack_bytes: u32,
    /// The size of the stores that spill registers.
    pub spill_store_bytes: u32,
    /// The size of the loads that bring them back.
    pub spill_load_bytes: u32,
    /// Shared memory that is declared with a fixed size.
    pub static_shared_bytes: u32,
}

impl KernelReport {
    /// Whether any register is spilled to local memory.
    pub fn spills(&self) -> bool {
        self.spill_store_bytes > 0 || self.spill_load_bytes > 0
    }
}

/// Reads each kernel's section. It also lists the functions that the kernel calls without inlining,
/// whose spills count as the kernel's.
pub(super) fn parse(log: &str) -> Vec<KernelReport> {
    let sections = log.split("Compiling entry function '").skip(1);
    sections
        .map(|section| KernelReport {
            name: section.split('\'').next().unwrap_or_default().to_owned(),
            registers: figures(section, " registers").next().unwrap_or(0),
            stack_bytes: figures(section, " bytes stack frame")
                .chain(figures(section, " bytes cumulative stack size"))
                .max()
                .unwrap_or(0),
            spill_store_bytes: figures(section, " bytes spill stores").sum(),
            spill_load_bytes: figures(section, " bytes spill loads").sum(),
            static_shared_bytes: figures(section, " bytes smem").next().unwrap_or(0),
        })
        .collect()
}

/// The number before each occurrence of `unit`.
fn figures<'a>(text: &'a str, unit: &'a str) -> impl Iterator<Item = u32> + 'a {
    text.match_indices(unit).filter_map(|(end, _)| text[..end].rsplit(' ').next()?.parse().ok())
}
