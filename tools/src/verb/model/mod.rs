//! `busctl model`

use avbus::Result;
use clap::Subcommand;

use crate::{Context, Output};

#[derive(Subcommand)]
pub enum Verb {}

impl Verb {
    pub fn run(self, _: Context, _: &mut Output) -> Result<u8> {
        match self {}
    }
}
