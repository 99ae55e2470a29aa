//! Reading recordings by the names in the ICD.
