//! From what a user names to a running bench.

mod bench_file;
mod builder;
mod case;
mod launch;
mod loaded;
mod ports;
mod runner;
mod sut_control;

use avbus_icd::{Reason, Refusal};

pub use self::builder::Builder;
pub(crate) use self::loaded::Loaded;
pub(crate) use self::sut_control::SutControl;

/// Whether `AVBUS_REAL` is set. Only a clear no turns it off.
pub(crate) fn real_is_demanded() -> bool {
    let no = |value: &std::ffi::OsStr| {
        ["", "0", "false", "no", "off"].iter().any(|no| value.eq_ignore_ascii_case(no))
    };
    std::env::var_os("AVBUS_REAL").is_some_and(|value| !no(&value))
}

pub(crate) fn refuse_unless_real(real: bool) -> Result<(), Refusal> {
    if real {
        return Ok(());
    }
    Err(Refusal::new(
        Reason::Conflict,
        "--real (or AVBUS_REAL) refuses a bench with a virtual port, an emulated one or a stand-in",
    )
    .hint("give every bus a real port or `off`, and at least one a real port"))
}
