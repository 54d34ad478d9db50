//! Who writes, and how far they are trusted.

use serde::{Deserialize, Serialize};

use crate::field::Globs;

pub const BREAK_GLASS_GROUP: &str = "driftgate:break-glass";

/// The API server's `userInfo`, which unlike a field manager cannot be made up.
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct User {
    pub username: String,
    pub groups: Vec<String>,
}

pub fn is_service_account(username: &str) -> bool {
    username.starts_with("system:serviceaccount:")
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Writer {
    ControlPlane,
    Applier,
    BreakGlass,
    #[default]
    Other,
}

impl Writer {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ControlPlane => "control-plane",
            Self::Applier => "applier",
            Self::BreakGlass => "break-glass",
            Self::Other => "other",
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Accounts {
    pub users: Globs,
    pub groups: Globs,
}

impl Accounts {
    pub(super) fn include(&self, user: &User) -> bool {
        self.users.matches(&user.username) || user.groups.iter().any(|group| self.groups.matches(group))
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.users.extend(&other.users);
        self.groups.extend(&other.groups);
    }
}
