//! An object as the server would store it: defaults filled in, dropped zeros gone, quantities parsed.
//!
//! Maps and lists are normalized when they are first looked into, so a review pays only for what the write changed.
//!
//! A *zero* is Go's zero value: `false`, `0`, `""`, `[]` or `{}`. *The table* is driftgate's own list of Kubernetes'
//! built-in types. An *embedded* type is a built-in one inside a custom resource, such as a pod template.

mod classes;
mod computed;
mod conversion;
mod equality;
mod fields;
mod place;
mod read;
mod round_trip;
mod scalar;
mod value;

pub use classes::{Classes, Parts};
pub use conversion::converted;
pub use read::Normalizer;
pub use round_trip::{differ_only_in_zeros, is_round_trip};
pub use value::{List, Meaning, Normalized, Origin};
