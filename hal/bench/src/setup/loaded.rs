//! Reading a bench's files once, for many benches that are alike.

use std::sync::Arc;

use avbus_icd::Icd;

use super::Builder;
use crate::Result;
use crate::model::CompiledModels;

pub(crate) struct Loaded {
    pub icd: Arc<Icd>,
    pub models: CompiledModels,
    pub has_real_port: bool,
}

impl Builder {
    pub(crate) fn preload(mut self) -> Result<Loaded> {
        let (icd, _) = self.icd_and_file(None)?;
        Ok(Loaded { models: self.models.compiled(&icd)?, icd, has_real_port: !self.devices()?.is_empty() })
    }

    /// Takes what a builder like this one has loaded.
    pub(crate) fn reuse(mut self, loaded: &Loaded) -> Self {
        self.models.reuse(&loaded.models);
        Self { joined_icd: Some(loaded.icd.clone()), ..self }
    }

    /// A way to make more builders that know the same bus types and kinds of port, and have nothing else set.
    pub fn blanks(&self) -> impl Fn() -> Self + Sync + use<> {
        let (bus_types, transports) = (self.bus_types.clone(), self.transports.clone());
        move || Self { bus_types: bus_types.clone(), transports: transports.clone(), ..Self::default() }
    }
}
