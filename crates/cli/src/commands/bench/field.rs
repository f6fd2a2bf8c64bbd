//! The array that is timed: reading it, growing it, and judging what comes back.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use warpfuse::{Bound, Options, value_range, with_element};

use super::{DeviceMemory, Trial};
use crate::{
    accuracy::Accuracy,
    array_file::{ArrayFile, ArrayLayout},
    element::{Number, zeroed},
    mirror::mirror,
    report::{Report, bound_text, ratio, size_text},
};

/// The array to time.
pub(super) struct Field<T> {
    pub values: Vec<T>,
    /// Slowest axis first.
    pub shape: Vec<usize>,
}

impl<T: Number> Field<T> {
    /// Reads the input, and gives it the type and shape of `layout`.
    pub fn load(input: &ArrayFile, array_idx: usize, layout: &ArrayLayout) -> Result<Self> {
        let ArrayLayout { dtype, shape, order, .. } = &input.contents.arrays[array_idx].layout;
        let (from, shape) = (order.slowest_first(shape), order.slowest_first(&layout.shape));
        let mut values: Vec<T> = match *dtype {
            dtype if dtype == T::DTYPE => read_all(input, array_idx)?,
            _ => read_all_as_f64(input, array_idx)?.into_iter().map(T::nearest).collect(),
        };
        if shape != from {
            values = mirror(&values, &from, &shape)?;
        }
        anyhow::ensure!(!values.is_empty(), "the array is empty");
        Ok(Self { values, shape })
    }

    pub fn raw_len(&self) -> u64 {
        size_of_val(&self.values[..]) as u64
    }

    pub fn gbps(&self, time: Duration) -> f64 {
        self.raw_len() as f64 / time.as_nanos().max(1) as f64
    }

    /// Describes a trial, and checks its values against a bound that the device had no part in.
    pub fn assess(&self, options: &Options, trial: &Trial, decoded: &[T]) -> Result<Report> {
        let fills = Vec::from_iter(options.fills().iter().map(|&fill| T::nearest(fill).to_f64()));
        let range = value_range(&self.values, fills.clone())?;
        let bound = options.bound().resolve(options.range().or(range));
        let relative =
            if let Bound::Relative(fraction) = options.bound() { Some(fraction) } else { None };
        let descriptor = options.descriptor(T::DTYPE, &self.shape)?;
        let ratio = ratio(self.raw_len(), trial.frame_len as u64);

        let mut report = Report::new(json!({
            "predictor": descriptor.spec().predictor().to_string(),
            "coder": descriptor.spec().coder().to_string(),
            "abs_bound": bound,
            "rel_bound": relative,
            "frame_bytes": trial.frame_len,
            "ratio": ratio,
            "compress_gbps": self.gbps(trial.compress),
            "decompress_gbps": self.gbps(trial.decompress),
            "scratch_bytes": trial.memory.map(|memory| memory.scratch_len),
            "driver_allocations": trial.memory.map(|memory| memory.driver_allocations),
        }));
        report.line("predictor", descriptor.spec().predictor());
        report.line("ratio", format_args!("{ratio:.2}"));
        for (label, time) in [("compress", trial.compress), ("decompress", trial.decompress)] {
            report.line(label, format_args!("{:.2} GB/s ({time:.1?})", self.gbps(time)));
        }
        if let Some(DeviceMemory { scratch_len, driver_allocations }) = trial.memory {
            report.line("scratch", size_text(scratch_len as u64));
            report.line("allocations", driver_allocations);
        }
        report.line("bound", bound_text(bound, relative));
        let mut accuracy = Accuracy::new(bound, &fills, range);
        accuracy.add(0, &self.values, decoded);
        accuracy.report(&mut report);
        Ok(report)
    }
}

fn read_all<T: Number>(input: &ArrayFile, array_idx: usize) -> Result<Vec<T>> {
    let mut values = zeroed(input.contents.arrays[array_idx].layout.shape.iter().product())?;
    input.read(array_idx, 0, &mut values)?;
    Ok(values)
}

fn read_all_as_f64(input: &ArrayFile, array_idx: usize) -> Result<Vec<f64>> {
    with_element!(input.contents.arrays[array_idx].layout.dtype, T => {
        Ok(read_all::<T>(input, array_idx)?.into_iter().map(Number::to_f64).collect())
    })
}
