//! Equipment models on a bench.

/// The models that a bench runs.
#[derive(Default)]
pub(crate) struct Models {}
