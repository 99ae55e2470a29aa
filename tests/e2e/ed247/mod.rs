//! ED-247 links.
