//! The configuration, the rule packs, writers and actions.

mod source_spec;

pub use source_spec::{Credentials, HelmSpec, Renderer, SourceSpec, SourceSpecError};
