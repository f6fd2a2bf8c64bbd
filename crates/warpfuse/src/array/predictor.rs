//! Predictors from other crates.
//!
//! A predictor is two implementations of one reversible transform: a [`BlockPredictor`] for the
//! CPU, and a CUDA policy. `docs/embedding.md` describes the policy, and the `custom_predictor`
//! example has both.

use std::{
    any::TypeId,
    sync::{PoisonError, RwLock},
};

use warpfuse_cpu::PredictorTwin;
pub use warpfuse_cpu::{BlockPredictor, Code};
pub use warpfuse_plan::{BlockShape, ExternalPredictor};
use warpfuse_runtime::ArrayProgram;

use crate::{Error, Predictor, Result, WarpFusionSpec, error::invalid};

static REGISTRY: RwLock<Vec<Registered>> = RwLock::new(Vec::new());

struct Registered {
    id: ExternalPredictor,
    rust_type: TypeId,
    twin: PredictorTwin,
    cuda_policy: String,
}

/// Makes a predictor known to this process, and returns it for [`Options::with_predictor`].
///
/// Frames record `name` and `version`, and decode wherever both are registered, so give a new
/// version to any change in the arithmetic. Registering the same predictor again does nothing.
///
/// # Errors
/// If the name is not 1 to 64 letters, digits, `.`, `_` or `-`; if another predictor has this name
/// and version; or if, on sample blocks, `P` is not reversible or not causal.
///
/// # Safety
/// `cuda_policy` is compiled into kernels that run in your CUDA context. Whatever codes it is
/// given, it must finish, and touch no memory but its arguments.
///
/// [`Options::with_predictor`]: crate::Options::with_predictor
pub unsafe fn register<P: BlockPredictor + 'static>(
    name: &str,
    version: u32,
    block_shape: BlockShape,
    cuda_policy: &str,
) -> Result<Predictor> {
    let id = ExternalPredictor::new(name, version, block_shape)?;
    let (rust_type, twin) = (TypeId::of::<P>(), PredictorTwin::of::<P>(block_shape)?);
    let mut registry = REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    match registry.iter().find(|known| known.id.name() == name && known.id.version() == version) {
        None => {
            let cuda_policy = cuda_policy.to_owned();
            registry.push(Registered { id: id.clone(), rust_type, twin, cuda_policy });
        }
        Some(known)
            if known.id == id
                && known.rust_type == rust_type
                && known.cuda_policy == cuda_policy => {}
        Some(_) => {
            let message = format!("another predictor is registered as '{name}' version {version}");
            return Err(invalid(message));
        }
    }
    Ok(Predictor::External(id))
}

/// The CPU half of the predictor of `spec`, unless that is built in.
pub(crate) fn twin_of(spec: &WarpFusionSpec) -> Result<Option<PredictorTwin>> {
    lookup(spec, |known| known.twin)
}

/// What the kernels of `spec` are compiled from.
pub(crate) fn program_of(spec: &WarpFusionSpec) -> Result<ArrayProgram> {
    let external_policy = lookup(spec, |known| known.cuda_policy.clone())?;
    Ok(ArrayProgram { spec: spec.clone(), external_policy })
}

fn lookup<R>(spec: &WarpFusionSpec, read: impl Fn(&Registered) -> R) -> Result<Option<R>> {
    let Predictor::External(id) = spec.predictor() else { return Ok(None) };
    let registry = REGISTRY.read().unwrap_or_else(PoisonError::into_inner);
    match registry.iter().find(|known| known.id == *id) {
        Some(known) => Ok(Some(read(known))),
        None => Err(Error::UnknownPredictor { name: id.name().to_owned(), version: id.version() }),
    }
}
