//! Typed handles, generated from an ICD: a misspelt name, a wrong type or a write to a SUT output does not compile.
//!
//! ```
//! use std::time::Duration;
//!
//! avbus::handles!(mod fws = "demo/fws.toml");
//!
//! let bench = fws::builder().stand_in(avbus::demo::FlightWarning::new).start()?;
//! let fws = fws::bind(&bench)?;
//! fws.afdx1.engine.mode.set(fws::Mode::Run)?;
//! fws.adc1.cas.airspeed.set(360.0)?;
//! fws.warn1.warnings.overspeed.expect(true).within(Duration::from_millis(300))?;
//! bench.finish()?;
//! # Ok::<(), avbus::Error>(())
//! ```

mod branch;
mod named;
#[doc(hidden)]
pub mod support;

pub use self::branch::{Branch, Children, Of};
pub use self::named::Named;
