//! Typed handles, generated from an ICD.
