//! The options that name equipment models.

use avbus::Builder;
use clap::Args;

#[derive(Args)]
pub struct ModelOptions {}

impl ModelOptions {
    pub fn any(&self) -> bool {
        false
    }

    pub fn apply(self, builder: Builder) -> Builder {
        builder
    }
}
