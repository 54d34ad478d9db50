//! Everything that talks to the API server.

mod client;
mod discovery;
mod scan;
mod schemas;

pub use client::connect;
pub use discovery::Discovery;
pub use scan::{NotChecked, ScanReport, scan};
pub use schemas::{load_schemas, watch_schemas};
