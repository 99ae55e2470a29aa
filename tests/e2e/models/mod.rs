//! Equipment models.
