//! The process that measures one family of codecs.

use std::io::{self, Write};

use anyhow::{Context, Result};
use warpfuse::cuda::{Gpu, Stream, StreamRef};

use crate::codec::Family;
use crate::job::Job;
use crate::record::Record;
use crate::rig::Rig;
use crate::supervisor::Message;

pub fn run(family: Family, jobs: &[Job], first_job: usize) -> Result<()> {
    let codecs = family.load()?;
    let gpu = Gpu::new(0)?;
    let context = gpu.context();
    // The peers' CUDA runtimes use the thread's current context.
    let _current = context.enter()?;
    // cuSZp clears its scratch on the legacy stream, which a graph cannot capture.
    let (own, legacy) = (Stream::new(context)?, StreamRef::legacy(context));
    let mut rig = Rig::new(&gpu, if family == Family::Warpfuse { &own } else { &legacy })?;
    codecs.prepare(&gpu, jobs.get(first_job..).unwrap_or_default());
    rig.warm_up()?;

    for (job_idx, job) in jobs.iter().enumerate().skip(first_job) {
        for trial in codecs.trials(job) {
            let mut record = Record::new(context.name(), job, &trial.codec, &trial.setting);
            send(&Message::Started { job_idx, record: record.clone() })?;
            match rig.measure(job, trial) {
                Ok((costs, errors)) => (record.costs, record.errors) = (Some(costs), Some(errors)),
                Err(error) => record.failure = Some(format!("{error:#}")),
            }
            send(&Message::Finished(record))?;
            context.synchronize().context("a fault has ended this worker's context")?;
        }
    }
    send(&Message::AllDone)
}

fn send(message: &Message) -> Result<()> {
    // The first newline ends whatever a peer has printed.
    Ok(writeln!(io::stdout(), "\n{}", serde_json::to_string(message)?)?)
}
