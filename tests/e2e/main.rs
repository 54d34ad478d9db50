//! Tests against a real control plane and the real tools. Run them with `scripts/test`.

pub mod lab;
pub mod sweep;
mod table;
