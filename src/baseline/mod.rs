//! What an object is held to. That has two parts: git's values, and the owner that deploys it.
//!
//! The values come from a *source*, a repository or folder that driftgate renders itself, or from the *record* that the
//! GitOps tool (the *applier*) leaves on the object: its `managedFields` entry or last-applied annotation.
//!
//! An *owner* is the tool's own object, such as an Argo CD Application, and not an `ownerReference`. Its *inventory*
//! lists what it deploys. It is *on a hub* if the tool runs in another cluster. A *mark* is a label or an annotation,
//! and a *stamp* is the mark by which a tool names the owner, such as `kustomize.toolkit.fluxcd.io/name`.

mod declared;
mod deployer;
mod ignore;
mod index;
mod inventory;
mod jq;
mod manifest;
mod owner;
mod record;
mod remembered;
mod source_state;
mod target;
mod tool;

pub use declared::{Declaration, Declared, GitPlace, scoped};
pub use deployer::Deployer;
pub use manifest::Manifest;
pub use owner::{Container, Owner, OwnerKind, Owners, OwnersOfKind, owner_kinds};
pub use record::{Expected, Form, NoRecord, Record, Stored};
pub use remembered::{Displaced, Memory, Recalled, Recollection, Remembered, RememberedField, written_hash};
pub use source_state::{Notice, NoticeKind, PossibleObject, SourceContent, SourceId, SourceState, SpecScope};
pub use target::Selector;
pub use tool::{
    Tool, has_stamp_of_manager, is_applier_manager, is_bootstrap, is_by_any_tool, is_hook, is_left_alone,
    is_pages_manager, leave_alone_keys,
};

use crate::json::Arena;
use crate::object::ObjectId;
use crate::ownership::IsAtomic;

/// Its parts are independent: a source adds git's values to what the record and the owner say, and takes nothing away.
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    pub values: Values<'a>,
    /// The ignore rules, suspension, account and inventory. They apply whether a source or the record gave the values.
    pub owner: Option<Deployer<'a>>,
}

#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// There are several only if they differ. It is empty if no source declares the object, or the record stands in.
    pub declarations: &'a [Declaration],
    pub record: Result<Record<'a>, NoRecord>,
    pub remembered: Option<Recollection<'a>>,
}

/// What is known of one object apart from the object itself.
pub struct Known<'a> {
    pub id: &'a ObjectId,
    pub declarations: &'a [Declaration],
    pub is_stale: bool,
    pub uses_records: bool,
    pub owners: &'a Owners,
    pub remembered: Option<&'a Remembered>,
}

impl<'a> Baseline<'a> {
    pub const NONE: Self =
        Self { values: Values { declarations: &[], record: Err(NoRecord::NoStamp), remembered: None }, owner: None };

    pub fn new(known: &Known<'a>, stored: Option<Stored<'a>>, is_atomic: IsAtomic<'_>) -> Self {
        let is_declared = !known.declarations.is_empty();
        let by_record =
            stored.ok_or(NoRecord::NoStamp).and_then(|stored| Ok((Deployer::of(stored, known.owners)?, stored)));
        let record = match by_record {
            // Where a source declares the object, git says what it should be, and not plain Helm's record.
            Ok((deployer, _)) if !known.uses_records || (is_declared && deployer.tool.run_by_people) => {
                Err(NoRecord::NoStamp)
            }
            Ok((deployer, stored)) => Record::new(deployer.tool, stored, is_atomic),
            Err(reason) => Err(reason),
        };
        let owner = match by_record {
            Ok((deployer, _)) if record.is_ok() || (is_declared && !deployer.tool.run_by_people) => Some(deployer),
            // Anyone can write a stamp, so without the tool's entry in `managedFields` only an inventory counts.
            _ => is_declared.then(|| Deployer::listing(known.id, known.owners)).flatten(),
        };
        let owner = owner.or_else(|| Deployer::not_listing(stored?, known.owners));
        let revision = owner.and_then(|deployer| deployer.revision());
        let remembered = known
            .remembered
            .zip(stored)
            .and_then(|(remembered, stored)| Recollection::of(remembered, stored, revision));
        let by_record_alone = record.is_ok() && owner.is_some_and(|deployer| known.yields_to_record_of(deployer.tool));
        let declarations = if by_record_alone { &[] } else { known.declarations };
        Self { values: Values { declarations, record, remembered }, owner }
    }
}

impl Known<'_> {
    /// Whether the record replaces the declarations. It does if their source is stale, or if they are exempt only by a
    /// mark that this tool does not heed, such as Flux's `reconcile: disabled` on an object that Argo CD deploys.
    fn yields_to_record_of(&self, tool: &Tool) -> bool {
        if self.declarations.iter().any(|declaration| declaration.manifest.tracked) {
            return self.is_stale;
        }
        let arena = Arena::new();
        self.declarations.iter().all(|declaration| {
            let manifest = declaration.manifest.json(&arena);
            is_left_alone(&manifest) && !tool.leaves_alone(&manifest)
        })
    }
}
