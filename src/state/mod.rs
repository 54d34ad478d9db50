//! Building and swapping snapshots.
