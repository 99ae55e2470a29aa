//! ICDs to and from other files.
