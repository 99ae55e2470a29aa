//! Decoding, plotting, replaying and making recordings.
