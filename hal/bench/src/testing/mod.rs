//! Suites, cases and components: the structure of a bench test. [`case`] and [`suite`] are the ways in.
//!
//! ```
//! use std::time::Duration;
//!
//! use avbus::testing::case;
//! use avbus::{Bench, Results, demo};
//!
//! fn main() -> Results {
//!     let bench = Bench::builder().icd_text("fws.toml", demo::ICD).stand_in(demo::FlightWarning::new);
//!     case(bench, |test| {
//!         let speed = test.tx_param::<f64>("AIRSPEED")?;
//!         test.periodic("accelerate", Duration::from_millis(100), move |tick| {
//!             speed.set((300.0 + 10.0 * tick.duration().as_secs_f64()).min(400.0))
//!         })?;
//!         test.expect("OVERSPEED").between(Duration::from_secs(5), Duration::from_secs(6))?;
//!         Ok(())
//!     })
//! }
//! ```

mod cycles;
mod mode;
mod running_mode;
mod share;
mod suite;
mod test;
mod tick;

pub use self::cycles::Cycles;
pub use self::mode::{Guard, Mode};
pub use self::share::{Listener, Notifier, Reader, Writer, event, shared};
pub use self::suite::{Suite, case, suite};
pub use self::test::{Component, Test};
pub use self::tick::Tick;

/// What a step does.
type Body = Box<dyn FnMut(&mut Tick<'_>) -> crate::Result<()> + Send>;
