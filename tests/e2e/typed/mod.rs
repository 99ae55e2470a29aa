//! Generated handles.
