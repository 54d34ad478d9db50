//! A Drift as the API server stores it.
//!
//! This is version `v1` of a stored format. A field may be added, but none may be renamed or become required.
//! Nothing stands under `status`, which a restore from a backup would drop.

use jiff::Timestamp;
use kube::api::ObjectMeta;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use crate::baseline::RememberedField;
use crate::object::ObjectId;
use crate::policy::{FindingType, UNLOCK_GROUP};

pub const DRIFT_CRDS: &str = include_str!("../../../manifests/chart/files/drift-crds.yaml");

/// How much of the object's kind and name a Drift's name repeats.
const READABLE_NAME_CHARS: usize = 46;

/// What driftgate remembers of one object. For a cluster-scoped object its kind is ClusterDrift.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Drift {
    pub api_version: String,
    pub kind: String,
    pub metadata: ObjectMeta,
    /// An unlock of a whole namespace is remembered within it, as about `Namespace shop/shop`.
    pub object: ObjectId,
    /// The uid of the object whose fields are remembered.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub object_uid: String,
    /// The version of its kind in which they are written.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub object_version: String,
    pub state: DriftState,
    /// When it was opened, or else when it came into its state.
    pub since: Timestamp,
    pub updated: Timestamp,
    /// The last to change a field: a user, or else a field manager.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub who: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<DriftedField>,
    /// Fields that someone has put back by hand, and so owns. The applier's record lacks them until it applies again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repaired: Vec<RememberedField>,
    /// The oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<DriftWrite>,
    /// The oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unlocks: Vec<DriftUnlock>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DriftState {
    /// The object differs from git.
    Drifted,
    /// It does, and an unlock keeps it so.
    Held,
    /// It did, and does no longer.
    Resolved,
    /// There were only denials.
    Prevented,
    /// There was only an unlock.
    UnlockOnly,
}

/// A field that differs from git. For a deleted object the path is empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriftedField {
    #[serde(flatten)]
    pub remembered: RememberedField,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    pub time: Timestamp,
    /// Set if it was changed more than once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_time: Option<Timestamp>,
    /// The object's resource version before the write. While it still has that, the write has not been stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub based_on: Option<String>,
    /// That of the value before the last write, which the object still has if that write failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_hash: Option<String>,
}

/// A judged write, with its repeats.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriftWrite {
    /// That of the last repeat.
    pub time: Timestamp,
    /// Set if there are repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_time: Option<Timestamp>,
    pub count: u32,
    pub user: String,
    /// As the log names it, such as `controller`.
    pub writer: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    pub operation: String,
    pub mode: String,
    pub allowed: bool,
    pub would_deny: bool,
    /// `NAMESPACE/NAME`, as in the log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlock: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlock_reason: Option<String>,
    /// It counts those that `findings` has no room for too.
    pub finding_count: usize,
    #[serde(default)]
    pub findings: Vec<DriftFinding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DriftFinding {
    pub r#type: FindingType,
    pub path: String,
    pub action: String,
    /// What enforce mode does, or would do.
    pub enforced: String,
    /// As in the log. A denied write has none, since it could hold the denied value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// An unlock of the Drift's object, from its opening to its end. Only one Drift has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriftUnlock {
    pub name: String,
    pub user: String,
    pub reason: String,
    pub opened: Timestamp,
    /// When it runs out, unless it is deleted first.
    pub until: Timestamp,
    /// When it was deleted, if that came before `until`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Timestamp>,
    /// Unknown if driftgate did not see the deletion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted_by: Option<String>,
}

impl DriftState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Drifted | Self::Held)
    }
}

impl Drift {
    /// One that remembers nothing yet.
    pub fn new(object: ObjectId, now: Timestamp) -> Self {
        let namespace = Some(object.namespace.clone()).filter(|namespace| !namespace.is_empty());
        Self {
            api_version: format!("{UNLOCK_GROUP}/v1"),
            kind: drift_kind(&object).to_owned(),
            metadata: ObjectMeta { name: Some(drift_name(&object)), namespace, ..ObjectMeta::default() },
            ..Self::news_of(object, now)
        }
    }

    /// An empty one that is only ever merged into another. Every denial makes one, so it is spared a name.
    pub fn news_of(object: ObjectId, now: Timestamp) -> Self {
        Self {
            api_version: String::new(),
            kind: String::new(),
            metadata: ObjectMeta::default(),
            object,
            object_uid: String::new(),
            object_version: String::new(),
            state: DriftState::UnlockOnly,
            since: now,
            updated: now,
            who: String::new(),
            held_until: None,
            fields: Vec::new(),
            repaired: Vec::new(),
            writes: Vec::new(),
            unlocks: Vec::new(),
        }
    }

    /// `None` too for one that stands in another Drift's place, so that none can speak for another namespace.
    pub(super) fn parse(json: &str) -> Option<Self> {
        let drift: Self = serde_json::from_str(json).ok()?;
        let is_in_its_place = drift.metadata.namespace.as_deref().unwrap_or_default() == drift.object.namespace
            && drift.metadata.name == Some(drift_name(&drift.object));
        is_in_its_place.then_some(drift)
    }

    /// Whether the same fields differ in both, whatever their values.
    pub fn has_same_fields_as(&self, other: &Self) -> bool {
        let mut pairs = self.fields.iter().zip(&other.fields);
        self.fields.len() == other.fields.len()
            && pairs.all(|(one, other)| one.remembered.path == other.remembered.path)
    }
}

pub(super) fn drift_kind(object: &ObjectId) -> &'static str {
    if object.namespace.is_empty() { "ClusterDrift" } else { "Drift" }
}

/// `deployment-web-1a2b3c4d5e6f7a8b`. Every replica and every release must arrive at the same name.
pub fn drift_name(object: &ObjectId) -> String {
    let ObjectId { group, kind, name, .. } = object;
    let readable = format!("{kind}-{name}").to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let hash = short_hash(&format!("{group}/{kind}/{name}"));
    format!("{:.READABLE_NAME_CHARS$}-{hash}", readable.trim_start_matches('-'))
}

/// The first 16 digits of the text's SHA-256.
pub(in crate::cluster) fn short_hash(text: &str) -> String {
    digest(&SHA256, text.as_bytes()).as_ref().iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}
