//! Drift, duplicates and respellings: objects in, findings out.

mod align;
mod drift;
mod duplicates;
mod expansion;
mod finding;
mod order;
mod repeats;
mod respelling;
mod scope;
mod three_way;

pub use drift::drift;
pub use duplicates::remove_duplicates;
pub use finding::{Detail, Finding, Leniency};
pub use respelling::respellings;
