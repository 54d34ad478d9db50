//! Drift, duplicates and respellings: objects in, findings out.
