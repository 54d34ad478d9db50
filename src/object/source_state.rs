//! What one source declares, and how its last refresh went.

use std::sync::Arc;
use std::time::SystemTime;

use super::Manifest;

#[derive(Debug, Clone, Default)]
pub struct SourceState {
    /// Names the source in messages and metrics. It never holds a credential.
    pub name: String,
    /// The namespace of manifests that name none.
    pub namespace: String,
    /// What the last good load found. `None` until there has been one.
    pub content: Option<Arc<SourceContent>>,
    /// When `content` was last known to be the source's newest state.
    pub reached: Option<SystemTime>,
    /// Why the last attempt failed, if it did.
    pub error: Option<String>,
}

#[derive(Debug, Default)]
pub struct SourceContent {
    /// The full commit hash. `None` for a local folder.
    pub commit: Option<String>,
    pub renderer: String,
    pub manifests: Vec<Arc<Manifest>>,
    pub notices: Vec<Notice>,
}

/// A file or folder that gave no objects, or not its newest ones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub kind: NoticeKind,
    pub file: String,
    pub line: Option<u32>,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum NoticeKind {
    /// It declares nothing: no manifest, a hook, an ignored file.
    Skipped,
    /// It declares something that cannot be rendered faithfully.
    NotCovered,
    /// It cannot be read or rendered. Its last good objects stay.
    Broken,
}
