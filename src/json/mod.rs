//! JSON text in, values out, as the API server writes them.

mod content;
mod parser;
mod reader;
mod scan;
mod shared;
#[cfg(test)]
mod tests;
mod tree;
mod unknown;

/// The memory of parsed trees. It is taken and given back in one piece, which costs far less than one for each map.
pub use bumpalo::Bump as Arena;
pub use content::{Content, SplitReview};
pub use reader::Reader;
pub use tree::{Json, MAX_SCANNED_FIELDS};
pub use unknown::{UNKNOWN, is_unknown, unknown};
