//! Equipment models, their checks and their tests.
