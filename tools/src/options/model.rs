//! The options that name equipment models.

use std::path::PathBuf;

use avbus::Builder;
use clap::Args;

#[derive(Args, Clone)]
pub struct ModelOptions {
    /// A model that stands in for the SUT. On real ports it needs --as sut
    #[arg(long, value_name = "FILE")]
    model: Vec<PathBuf>,
    /// A model that plays a neighbour or the SUT's environment, inside the bench; repeat it for several
    #[arg(long, value_name = "FILE")]
    unit: Vec<PathBuf>,
}

impl ModelOptions {
    pub fn any(&self) -> bool {
        !self.model.is_empty() || !self.unit.is_empty()
    }

    pub fn apply(self, builder: Builder) -> Builder {
        self.unit.into_iter().fold(self.model.into_iter().fold(builder, Builder::model), Builder::unit)
    }
}
