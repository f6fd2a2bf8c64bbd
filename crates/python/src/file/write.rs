//! Writes arrays to a `.wf` file.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use pyo3::prelude::*;
use warpfuse::file::{self, Checkpoint, IfExists, NewArray, Output, Writer};

use crate::error::Result;
use crate::file_object::FileObject;
use crate::host;
use crate::interrupt::interrupts;
use crate::options::{Amounts, Request};
use crate::process::Process;
use crate::rules::bound_rule;
use crate::tensor::Tensor;

/// A path, or a file object.
#[derive(FromPyObject)]
pub enum Destination {
    Path(PathBuf),
    Object(Py<PyAny>),
}

impl Destination {
    /// Lets `write` fill it. Any old file at a path is replaced only if that succeeds.
    pub fn write_with(self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        match self {
            Self::Object(object) => write(&mut FileObject(object)),
            Self::Path(path) => {
                file::check_name(&path)?;
                let mut output = Output::create(&path, IfExists::Replace)?;
                write(&mut output)?;
                Python::attach(|py| py.check_signals())?;
                Ok(output.commit().map(drop)?)
            }
        }
    }
}

/// Patterns with their bounds, and a list of names. Each pattern must match at least one of those.
type Rules = (Vec<(String, Amounts)>, Vec<String>);

/// Writes arrays to a file. Each comes with its name, and whether it was a Python list or tuple,
/// which stays exact in a checkpoint. `rules` is given if they are a checkpoint.
#[pyfunction]
pub fn write_file(
    py: Python<'_>,
    destination: Destination,
    arrays: Vec<(String, Py<Tensor>, bool)>,
    request: Request,
    rules: Option<Rules>,
    attributes: BTreeMap<String, Vec<u8>>,
) -> Result<()> {
    let (process, options) = (Process::current(py)?, request.options()?);
    let checkpoint = rules.map(|(bounds, names)| -> Result<_> {
        let rules = bounds.iter().map(bound_rule).collect::<Result<Vec<_>>>()?;
        Ok(Checkpoint::new(options.clone(), &rules, names.iter().map(String::as_str))?)
    });
    let checkpoint = checkpoint.transpose()?;
    let options_for = |name: &str, tensor: &Tensor, is_setting: bool| match &checkpoint {
        Some(_) if is_setting => options.lossless(),
        Some(it) => it.options_for(name, &tensor.kind.ty, &tensor.geometry.shape),
        None => options.clone(),
    };
    let write = |device: &_, sink: &mut dyn Write| -> Result<()> {
        let places = arrays.iter().map(|array| array.1.get().place(process));
        let places = places.collect::<Result<Vec<_>>>()?;
        let new = arrays.iter().zip(&places).map(|((name, tensor, is_setting), place)| {
            let options = options_for(name, tensor.get(), *is_setting);
            Ok(NewArray::of_view(name, &tensor.get().view(place.as_ref())?, options)?)
        });
        let mut writer = Writer::new(sink)?;
        *writer.attributes_mut() = attributes;
        let new = new.collect::<Result<Vec<_>>>()?;
        let written = writer.write_arrays(device, &new, interrupts()).map(drop);
        process.trim_pools();
        Ok(written.and_then(|()| writer.finish().map(drop))?)
    };
    host::run(py, |device| destination.write_with(|sink| write(device, sink)))
}
