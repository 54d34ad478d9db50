//! Paths, patterns, quantities and durations.
