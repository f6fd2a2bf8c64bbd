//! The codecs, and the settings that each is tried with.

mod ans;
mod batched;
mod bitcomp;
mod cascaded;
mod cuszp;
mod foreign;
mod fsz;
mod ours;

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use warpfuse::cuda::Gpu;

use crate::job::Job;
use crate::rig::Trial;

/// The codecs that share a worker.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum Family {
    Warpfuse,
    Bitcomp,
    Fsz,
    Cuszp,
    Cascaded,
    Ans,
}

pub trait Codecs {
    /// Does ahead of time what would slow the trials of `jobs`. They report any failure.
    fn prepare(&self, _gpu: &Gpu, _jobs: &[Job]) {}

    /// Every setting that can take `job`.
    fn trials<'a>(&'a self, job: &'a Job) -> Vec<Trial<'a>>;
}

impl Family {
    /// Where a peer's library is, if it was supplied: in `lib/`, beside this program.
    pub fn library(self) -> Result<Option<PathBuf>> {
        let name = match self {
            Self::Warpfuse => return Ok(None),
            Self::Bitcomp | Self::Cascaded | Self::Ans => "nvcomp",
            Self::Fsz => "fsz",
            Self::Cuszp => "cuszp",
        };
        Ok(Some(env::current_exe()?.with_file_name(format!("lib/{name}.so"))))
    }

    pub fn load(self) -> Result<Box<dyn Codecs>> {
        let path = self.library()?.unwrap_or_default();
        Ok(match self {
            Self::Warpfuse => Box::new(ours::Warpfuse),
            Self::Bitcomp => Box::new(bitcomp::Bitcomp::load(&path)?),
            Self::Fsz => Box::new(fsz::Fsz::load(&path)?),
            Self::Cuszp => Box::new(cuszp::Cuszp::load(&path)?),
            Self::Cascaded => Box::new(cascaded::Cascaded::load(&path)?),
            Self::Ans => Box::new(ans::Ans::load(&path)?),
        })
    }
}
