//! Runs a worker, and starts it again after the job at which it crashed or hung.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::record::Record;

/// The time that a worker has to load its library and compile its kernels.
const START_LIMIT: Duration = Duration::from_secs(300);

/// A line of a worker's output.
#[derive(Serialize, Deserialize)]
pub enum Message {
    Started { job_idx: usize, record: Record },
    Finished(Record),
    AllDone,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// From the start of the first trial, after which no other is begun.
    pub total: Duration,
    /// Between two messages.
    pub trial: Duration,
}

/// Passes each result to `write`, and also a failure for each trial that ended its worker.
/// `command` makes a worker that begins at the given job.
pub fn run(
    command: impl Fn(usize) -> Command,
    limits: Limits,
    mut write: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let (mut first_job, mut deadline) = (0, None);
    loop {
        let worker = Worker::start(&mut command(first_job))?;
        let (mut last_job, mut pending) = (None, None);
        let cause = loop {
            let limit = if last_job.is_some() { limits.trial } else { START_LIMIT };
            match worker.messages.recv_timeout(limit) {
                Ok(Message::Started { job_idx, record }) => {
                    let deadline = *deadline.get_or_insert_with(|| Instant::now() + limits.total);
                    ensure!(Instant::now() < deadline, "the time limit came before {record}");
                    (last_job, pending) = (Some(job_idx), Some(record));
                }
                Ok(Message::Finished(record)) => {
                    pending = None;
                    write(&record)?;
                }
                Ok(Message::AllDone) => return Ok(()),
                Err(RecvTimeoutError::Timeout) => break format!("hung for {limit:?}"),
                Err(RecvTimeoutError::Disconnected) => break "crashed".into(),
            }
        };
        if let Some(record) = pending {
            write(&Record { failure: Some(cause), ..record })?;
        }
        first_job = last_job.context("its worker could not start")? + 1;
    }
}

/// A child process, which ends when this is dropped.
struct Worker {
    child: Child,
    messages: Receiver<Message>,
}

impl Worker {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdout(Stdio::piped()).spawn().context("cannot start a worker")?;
        let output = BufReader::new(child.stdout.take().context("the worker has no output")?);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            // A peer may print lines of its own.
            let lines = output.split(b'\n').map_while(Result::ok);
            let mut parsed = lines.filter_map(|line| serde_json::from_slice(&line).ok());
            parsed.try_for_each(|message| sender.send(message).ok())
        });
        Ok(Self { child, messages })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already. The next worker needs the device to itself.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Costs, Errors};

    const PATIENT: Limits = Limits { total: START_LIMIT, trial: START_LIMIT };

    fn say(message: &Message) -> String {
        format!("echo '{}'\n", serde_json::to_string(message).unwrap())
    }

    fn started(job_idx: usize) -> String {
        say(&Message::Started { job_idx, record: Record::default() })
    }

    fn finished(packed_bytes: usize) -> String {
        let costs = Some(Costs { packed_bytes, compress_ns: 1, decompress_ns: 1 });
        let errors = Some(Errors { n_wrong: 0, max_error: f64::MAX });
        say(&Message::Finished(Record { costs, errors, ..Record::default() }))
    }

    /// Each record's size or failure, and then the error, when workers run `script(first_job)`.
    fn story(limits: Limits, script: impl Fn(usize) -> String) -> Vec<String> {
        let command = |first_job| {
            let mut shell = Command::new("sh");
            shell.arg("-c").arg(script(first_job));
            shell
        };
        let mut lines = Vec::new();
        let outcome = run(command, limits, |record| {
            let size = record.costs.zip(record.errors).map(|(c, _)| c.packed_bytes.to_string());
            lines.extend(size.or(record.failure.clone()));
            Ok(())
        });
        lines.extend(outcome.err().map(|error| error.to_string()));
        lines
    }

    #[test]
    fn a_crash_costs_one_job() {
        let lines = story(PATIENT, |first_job| match first_job {
            0 => started(0) + "echo noise\n" + &finished(10) + &started(4) + "kill -9 $$",
            _ => started(first_job) + &finished(first_job) + &say(&Message::AllDone),
        });
        assert_eq!(lines, ["10", "crashed", "5"]);
    }

    #[test]
    fn a_hang_costs_one_job() {
        let limits = Limits { trial: Duration::from_millis(50), ..PATIENT };
        let lines = story(limits, |first_job| match first_job {
            0 => started(0) + "exec sleep 600",
            _ => say(&Message::AllDone),
        });
        assert_eq!(lines, ["hung for 50ms"]);
    }

    #[test]
    fn a_family_ends_if_it_cannot_start_or_has_no_time() {
        assert_eq!(story(PATIENT, |_| "exit 1".into()), ["its worker could not start"]);
        let lines = story(Limits { total: Duration::ZERO, ..PATIENT }, started);
        assert!(matches!(&lines[..], [line] if line.starts_with("the time limit")), "{lines:?}");
    }
}
