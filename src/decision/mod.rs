//! A write in, a verdict out.
//!
//! [`judge`] is the way in. It asks `examine` what the write introduces, `sentence` what to do about
//! each finding, and `patch` for the fixes.

mod declared;
mod examine;
mod inspect;
mod judge;
mod managed_fields;
mod message;
mod ownership;
mod patch;
mod request;
mod review;
mod sentence;
mod snapshot;
#[cfg(test)]
mod tests;
mod verdict;

pub use declared::{Declaration, GitPlace};
pub use inspect::{Inspected, inspect_declared, inspect_live};
pub use judge::{Phase, judge};
pub use managed_fields::Manager;
pub use message::shown;
pub use request::Request;
pub use review::{API_VERSION, BadReview};
pub use sentence::Currency;
pub use snapshot::{ClusterSchemas, Snapshot};
pub use verdict::{Judged, Verdict};
