//! Buses of UDP and TCP messages.
