//! The second step: who made each change.

use json_patch::jsonptr::PointerBuf;

use super::basis::{Basis, Introduced};
use super::case::{Case, Object, Write};
use crate::baseline::{Form, is_applier_manager};
use crate::compare::Change;
use crate::field::Step;
use crate::json::Arena;
use crate::ownership::{ManagedFieldsEntry, Owned};
use crate::policy::{FindingType, Writer};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Person,
    Controller,
    /// Another mutating webhook, or the API server itself.
    Webhook,
    Applier,
    /// `managedFields` does not show who, as with a field that was removed before a scan.
    Unknown,
}

pub(super) struct Attribution<'a> {
    pub author: Author,
    /// In a scan, the `managedFields` entry that the change is attributed to.
    pub entry: Option<&'a ManagedFieldsEntry<'a>>,
    /// In a scan, whether an entry names the very field, and not only an atomic list around it.
    pub is_named: bool,
    pub may_be_go_client: bool,
}

pub(super) fn attribute<'a>(case: &Case<'a>, introduced: &Introduced<'_>) -> Attribution<'a> {
    match case.write {
        Some(write) => {
            let (author, may_be_go_client) =
                (author_in_write(case, write, &introduced.change), case.may_be_go_client());
            Attribution { author, entry: None, is_named: true, may_be_go_client }
        }
        None => by_field_managers(case, introduced),
    }
}

fn author_in_write(case: &Case<'_>, write: Write<'_>, change: &Change) -> Author {
    let field = field_with_known_owners(case, change)
        .filter(|_| write.request.subresource.is_empty() && write.request.is_from_api_server);
    // The API server works out `managedFields` before it calls mutating webhooks. So a value that the writer does not
    // own was set by a webhook.
    if let Some((written, pointer)) = &field
        && !writers_entries(case, write, written).any(|entry| case.owns(entry, written, pointer).is_some())
    {
        return Author::Webhook;
    }
    let owner = || field.and_then(|(written, pointer)| Some(case.owners(written, &pointer).first()?.manager()));
    match write.writer {
        Writer::Applier => Author::Applier,
        Writer::Person | Writer::BreakGlass => Author::Person,
        // A manager's second write within one second leaves its timestamp as it was, so `write.manager` may be unknown.
        // The field's latest owner is then the writer.
        Writer::Controller => match write.manager.or_else(owner) {
            Some(manager) if case.target.snapshot.policy.writers.is_people_tool(manager) => Author::Person,
            Some(_) => Author::Controller,
            None => Author::Unknown,
        },
    }
}

/// The written object and the changed field, if `managedFields` can tell who set it. It cannot for a removed field, or
/// for one that holds its default, which the server may have filled in.
fn field_with_known_owners<'a>(case: &Case<'a>, change: &Change) -> Option<(&'a Object<'a>, PointerBuf)> {
    let sets_value =
        change.kind == FindingType::Added || (change.kind == FindingType::Changed && !change.traits.is_default);
    let written = case.written.filter(|written| sets_value && case.target.can_tell_owners(&written.managed))?;
    Some((written, change.path.written_pointer()?))
}

/// The `managedFields` entries that may be this write's.
fn writers_entries<'a>(
    case: &Case<'a>,
    write: Write<'_>,
    written: &'a Object<'a>,
) -> impl Iterator<Item = &'a ManagedFieldsEntry<'a>> {
    let (named, stored) = (write.request.field_manager, case.stored);
    written.managed.entries().filter(move |entry| match (named, stored) {
        (Some(name), _) => entry.manager() == name,
        (None, Some(stored)) if write.manager.is_some() => entry.has_written_since(&stored.managed),
        // The request names no manager, so it is no apply, and is taken not to be a GitOps tool's.
        (None, Some(_)) => !entry.is_apply() && !is_applier_manager(entry.manager()),
        (None, None) => true,
    })
}

/// A scan has no writer to go by. Of a field's managers, a person's tool or the applier counts before a controller.
fn by_field_managers<'a>(case: &Case<'a>, Introduced { change, basis }: &Introduced<'_>) -> Attribution<'a> {
    let writers = &case.target.snapshot.policy.writers;
    let author_of = |entry: &ManagedFieldsEntry<'_>| match entry.manager() {
        manager
            if is_applier_manager(manager)
                || case.baseline.owner.is_some_and(|deployer| deployer.tool.has_written(entry)) =>
        {
            Author::Applier
        }
        manager if writers.is_people_tool(manager) => Author::Person,
        _ => Author::Controller,
    };
    let (mut entry, mut is_named, mut is_only_appliers) = (None, false, false);
    if let Some((live, pointer)) = case.written.zip(change.path.written_pointer()) {
        let owners = case.owners(live, &pointer);
        entry = owners.iter().copied().min_by_key(|owner| author_of(owner) == Author::Controller);
        is_named = owners.iter().any(|owner| case.owns(owner, live, &pointer) == Some(Owned::ByName));
        is_only_appliers = owners.iter().all(|owner| author_of(owner) == Author::Applier);
    }
    let remembered_user = basis.recalled_at(&change.path).and_then(|recalled| recalled.field.user.as_deref());
    let author = match entry {
        _ if remembered_user.is_some_and(|user| !writers.is_controller(user)) => Author::Person,
        Some(_) if is_only_appliers && is_rewritten_by_webhook(case, basis, change, is_named) => Author::Webhook,
        Some(entry) => author_of(entry),
        None if field_with_known_owners(case, change).is_some() => Author::Webhook,
        // A part of a default is gone, as happens when a webhook or a controller spells out the map around it.
        None if change.is_in_open_field() && change.written.is_none() => Author::Webhook,
        None => Author::Unknown,
    };
    let may_be_go_client = writers.may_be_go_client(None, entry.map(ManagedFieldsEntry::manager));
    Attribution { author, entry, is_named, may_be_go_client }
}

/// Only the applier owns the field, yet it differs from git. Either a webhook changed what the applier sent (true), or
/// the applier deployed another commit (false).
fn is_rewritten_by_webhook(case: &Case<'_>, basis: &Basis<'_>, change: &Change, is_named: bool) -> bool {
    if !matches!(change.kind, FindingType::Added | FindingType::Changed) {
        return false;
    }
    let arena = Arena::new();
    let record = case.baseline.values.record.ok().map(|record| record.read(&case.target.is_atomic(), &arena));
    if let Some(sent) = record.filter(|record| record.form == Form::LastApplied) {
        let live = change.path.as_written().find(case.object()).map(|(_, live)| live);
        return change.path.find(&sent.content).is_none_or(|(_, sent)| live.is_none_or(|live| !sent.is_part_of(live)));
    }
    let commit = basis.declaration().and_then(|source| case.target.snapshot.place(source, &change.path).commit);
    match commit.zip(case.baseline.owner.and_then(|deployer| deployer.revision())) {
        Some((commit, deployed)) => deployed.contains(&commit),
        // With no commit to compare, guess: a field added inside an atomic list looks like a webhook's default.
        None => change.kind == FindingType::Added && !is_named && matches!(change.path.0.last(), Some(Step::Field(_))),
    }
}
