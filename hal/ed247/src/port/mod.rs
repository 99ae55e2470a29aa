//! The `ed247:` port. The buses that name one ECIC share its sockets.

mod afdx;
mod binding;
mod cargo;
mod driver;
mod exchange;
mod framing;

use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use avbus_drivers::{Clock, Driver, DriverError, PortRequest, Transport};
use avbus_icd::{Reason, Refusal};

use self::binding::Catalogue;
pub(crate) use self::cargo::{Slot, cargo_of};
use self::driver::Port;
use self::exchange::Exchange;
use crate::ecic::{Ecic, quoted};

/// The kinds of port that ED-247 adds to a bench.
pub fn transports() -> Vec<Arc<dyn Transport>> {
    vec![Arc::new(Ed247::default())]
}

struct Known {
    catalogue: Catalogue,
    exchange: Weak<Mutex<Exchange>>,
}

/// Opens `ed247:ECIC.xml`.
#[derive(Default)]
struct Ed247 {
    /// Each file is read once.
    files: Mutex<HashMap<PathBuf, Known>>,
}

/// Only one thread at a time has these locks: first the one that starts the bench, and then the wire's.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn known<'a>(
    files: &'a mut HashMap<PathBuf, Known>,
    request: &PortRequest<'_>,
) -> Result<&'a mut Known, Refusal> {
    if request.address.trim().is_empty() {
        return Err(Refusal::new(Reason::Syntax, "`ed247:` names no ECIC file")
            .hint("write ed247:FILE.xml; `busctl export ICD -o NAME.xml` makes one for each end"));
    }
    let path = request.folder.join(request.address.trim());
    Ok(match files.entry(path.canonicalize().unwrap_or_else(|_| path.clone())) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => {
            let ecic = Ecic::read(&path).map_err(|problems| quoted(&problems.0[0], Reason::Syntax))?;
            place.insert(Known { catalogue: Catalogue::new(&path, ecic), exchange: Weak::new() })
        }
    })
}

impl Transport for Ed247 {
    fn scheme(&self) -> &'static str {
        "ed247"
    }

    fn carries_many(&self) -> bool {
        true
    }

    fn check(&self, request: &PortRequest<'_>) -> Result<Vec<String>, Refusal> {
        let mut files = lock(&self.files);
        let catalogue = &known(&mut files, request)?.catalogue;
        let bound = catalogue.bind(request, &cargo_of(request.bus)?.slots(request.bus))?;
        Ok(bound.into_iter().flatten().map(|(id, _)| catalogue.describe(id)).collect())
    }

    fn open(&self, request: &PortRequest<'_>, clock: Clock) -> Result<Box<dyn Driver>, DriverError> {
        if clock.is_emulated() {
            return Err(Refusal::new(Reason::Conflict, "ED-247 cannot follow an emulator's clock").into());
        }
        let mut files = lock(&self.files);
        let Known { catalogue, exchange: shared } = known(&mut files, request)?;
        let exchange = match shared.upgrade() {
            Some(exchange) => exchange,
            None => Arc::new(Mutex::new(Exchange::new(catalogue.ecic.clone(), clock)?)),
        };
        *shared = Arc::downgrade(&exchange);
        let cargo = cargo_of(request.bus)?;
        let streams = catalogue.bind(request, &cargo.slots(request.bus))?;
        Ok(Box::new(Port::open(request, cargo, streams, exchange)?))
    }
}
