//! ICDs to and from spreadsheets and vendor files.
