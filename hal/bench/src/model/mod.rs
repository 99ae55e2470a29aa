//! Equipment models: a few lines of text that stand in for the SUT, or play its neighbours.
//!
//! ```
//! use std::time::Duration;
//!
//! use avbus::{Bench, demo, model::ModelFile};
//!
//! let model = ModelFile::text("fws.model", demo::MODEL);
//! let bench = Bench::builder().icd_text("fws.toml", demo::ICD).model(model).start()?;
//! bench.tx_param::<f64>("AIRSPEED")?.set(360.0)?;
//! bench.expect("OVERSPEED").within(Duration::from_millis(300))?;
//! bench.finish()?;
//! # Ok::<(), avbus::Error>(())
//! ```

mod crew;
mod load;
mod trace;

use std::path::{Path, PathBuf};

use avbus_icd::file::Source;
pub use avbus_model::*;

pub(crate) use self::crew::Crew;
pub(crate) use self::load::CompiledModels;
use self::trace::Listener;
pub use self::trace::Trace;
use crate::Builder;

/// A model's path, its text, or one that is [compiled](Builder::load_model) already.
#[derive(Clone)]
pub struct ModelFile(Form);

#[derive(Clone)]
enum Form {
    Path(PathBuf),
    Text(Source),
    Compiled(Model),
}

impl ModelFile {
    /// Text that is in memory. Its name is for messages, and the files that it names are found from there.
    pub fn text(name: &str, text: &str) -> Self {
        Self(Form::Text(Source::new(name, text)))
    }

    /// A model that need not be compiled again, for many benches with the same ICDs.
    pub fn compiled(model: &Model) -> Self {
        Self(Form::Compiled(model.clone()))
    }
}

impl<P: AsRef<Path>> From<P> for ModelFile {
    fn from(path: P) -> Self {
        Self(Form::Path(path.as_ref().into()))
    }
}

/// The models that a bench runs.
#[derive(Default)]
pub(crate) struct Models {
    pub suts: Vec<ModelFile>,
    units: Vec<ModelFile>,
    listener: Option<Listener>,
}

impl Builder {
    /// Lets a model stand in for the SUT, as `--model` does: at the far end of virtual buses or, with
    /// [`Role::Sut`](crate::Role::Sut), on real ports. Several can share the work.
    pub fn model(mut self, file: impl Into<ModelFile>) -> Self {
        self.models.suts.push(file.into());
        self
    }

    /// Lets a model play a neighbour or the SUT's environment inside the bench, as `--unit` does.
    pub fn unit(mut self, file: impl Into<ModelFile>) -> Self {
        self.models.units.push(file.into());
        self
    }

    /// Takes what models `trace`, which otherwise goes to standard error.
    pub fn on_trace(mut self, listener: impl FnMut(Trace) + Send + 'static) -> Self {
        self.models.listener = Some(Box::new(listener));
        self
    }
}
