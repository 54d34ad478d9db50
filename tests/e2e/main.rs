//! Tests against a real control plane and the real tools. Run them with `scripts/test`.

mod kinds;
pub mod lab;
mod packs;
pub mod sweep;
mod table;
