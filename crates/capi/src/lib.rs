//! The C library. It checks and translates arguments, and leaves every decision to `warpfuse`.
//!
//! `include/warpfuse.h` is generated from the public items here, whose comments are therefore
//! written for a C programmer. The rules at the top of that header are the safety contract of every
//! exported function, and are what "the caller vouches" refers to.

#![expect(non_camel_case_types, reason = "public items have the names that they have in C")]

// The header declares things in the order of these modules.
mod status;

mod memory;
mod types;

mod array;
mod buffer;
mod device;
mod frames;
mod info;
mod options;

mod batch;

mod writer;

mod reader;

mod handle;
mod pointers;
