//! `stimulate`: a shape, and the options that build on it.

mod recipe;
mod shape;

use std::path::Path;

use avbus_engine::Command;
use avbus_icd::Refusal;
use clap::Args;

use self::recipe::Recipe;

/// The arguments of `stimulate`.
#[derive(Clone, Debug, Args)]
pub struct Stimulate {
    /// The parameter, or a glob
    path: String,
    #[command(subcommand)]
    recipe: Recipe,
    /// Return only when the last value has gone out
    #[arg(long, global = true)]
    wait: bool,
}

impl Stimulate {
    /// Files are found from `folder`.
    pub(super) fn command(&self, folder: &Path) -> Result<Command, Refusal> {
        let waveform = self.recipe.waveform(folder, 0)?;
        Ok(Command::Stimulate { target: super::target(&self.path), waveform, wait: self.wait })
    }
}
