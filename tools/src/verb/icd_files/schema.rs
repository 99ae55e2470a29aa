//! `busctl schema`

use avbus::Result;
use clap::Args;

use super::Destination;
use crate::Output;
use crate::output::SUCCESS;

#[derive(Args)]
pub struct Schema {
    #[command(flatten)]
    destination: Destination,
}

impl Schema {
    pub fn run(self, output: &mut Output) -> Result<u8> {
        // The schema is JSON already.
        output.json &= self.destination.output.is_some();
        let written = self.destination.write(&avbus_exchange::json_schema(), output)?;
        output.data(written);
        Ok(SUCCESS)
    }
}
