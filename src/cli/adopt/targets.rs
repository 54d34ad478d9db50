//! Reads from the cluster the objects to adopt, and for each the source that declares it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::report::Report;
use crate::adopt::{LiveObject, OwnerChain, OwnerLink, Refusal};
use crate::baseline::{NoticeKind, Owner, Tool};
use crate::cli::cluster_options::Connection;
use crate::cli::exit::{EXIT_ERROR, EXIT_FINDINGS, Failure};
use crate::cli::selector::{self, Selector};
use crate::cluster::{self, Discovery, Drift};
use crate::decision::Snapshot;
use crate::json::{Arena, Json};
use crate::object::ObjectId;
use crate::policy::SourceSpec;

/// A HelmRelease, the Kustomization that deploys it, and the one that deploys that.
const MAX_OWNERS: usize = 3;
const COMMIT_HASH_LENGTH: usize = 40;

pub struct Target {
    pub live: LiveObject,
    pub spec: SourceSpec,
    /// Set if the source was found through them.
    pub owners: Option<OwnerChain>,
    pub drift: Option<Drift>,
    /// What to run once git has the fix, if the tool would not put it on record by itself.
    pub sync_command: Option<String>,
}

pub struct Finder<'a> {
    pub connection: Connection,
    pub discovery: Discovery,
    pub snapshot: &'a Snapshot,
    pub report: Report,
}

impl Finder<'_> {
    /// Those of one source come together. What cannot be adopted goes into the report.
    pub async fn find(&mut self, objects: &[Selector], namespace: Option<&str>) -> Result<Vec<Target>, Failure> {
        let mut targets = Vec::new();
        if self.snapshot.sources().is_empty() {
            for object in objects {
                let id = self.connection.identify(object, namespace).await?;
                targets.push(self.by_owner(id).await?);
            }
            return Ok(targets);
        }
        let mut ids = BTreeSet::new();
        for object in objects {
            ids.insert(self.select(object, namespace).await?);
        }
        let mut ids = Vec::from_iter(if objects.is_empty() { self.drifted().await? } else { ids });
        ids.sort_by_key(|id| self.snapshot.declarations(id).first().map(|declaration| &declaration.source));
        for id in ids {
            targets.extend(self.in_source(id).await);
        }
        Ok(targets)
    }

    /// The declared objects of which a scan finds anything.
    async fn drifted(&mut self) -> Result<BTreeSet<ObjectId>, Failure> {
        let filter = cluster::ScanFilter { only_declared: true, ..Default::default() };
        let scanned = cluster::scan(&self.connection.client, self.snapshot, &filter, |_| ()).await?;
        let drifted = scanned.faults().map(|found| found.object.clone()).collect();
        let unchecked =
            scanned.not_checked.into_iter().map(|unchecked| format!("{}: {}", unchecked.what, unchecked.reason));
        for fault in unchecked.chain(broken_files(self.snapshot)) {
            self.report.fail(EXIT_ERROR, format!("not checked: {fault}"));
        }
        Ok(drifted)
    }

    /// A name that gives no namespace, and has no `-n` beside it, may be in any that the sources declare.
    async fn select(&self, selector: &Selector, namespace: Option<&str>) -> Result<ObjectId, Failure> {
        let is_wanted = |id: &&ObjectId| {
            selector.namespace.is_some()
                || id.namespace.is_empty()
                || namespace.is_none_or(|wanted| id.namespace == wanted)
        };
        let declared = self.snapshot.declared().map(|(id, _)| id);
        let selected: BTreeSet<_> = declared.filter(|id| selector.selects(id)).filter(is_wanted).collect();
        if let (Some(only), 1) = (selected.first(), selected.len()) {
            return Ok((*only).clone());
        } else if !selected.is_empty() {
            let names: Vec<_> = selected.iter().map(ToString::to_string).collect();
            return Err(format!("{selector} could be {}: write it as {}", names.join(" or "), selector::SYNTAX).into());
        }
        // Only the cluster knows a custom kind's short names.
        let known = self.connection.identify(selector, namespace).await.ok();
        known.filter(|id| !self.snapshot.declarations(id).is_empty()).ok_or_else(|| {
            let broken: String =
                broken_files(self.snapshot).map(|fault| format!("\nIt may be in a broken file: {fault}")).collect();
            format!("no source declares {selector}. `driftgate sources --objects` lists what they do{broken}").into()
        })
    }

    async fn in_source(&mut self, id: ObjectId) -> Option<Target> {
        let [declaration] = self.snapshot.declarations(&id) else {
            self.report.refuse(&id, &Refusal::declared_twice(self.snapshot.declarations(&id)));
            return None;
        };
        let position = self.snapshot.sources().iter().position(|source| source.id == declaration.source)?;
        let spec = self.snapshot.config().sources.get(position)?.clone();
        match self.discovery.fetch(&id, &declaration.manifest.version).await {
            Ok(Some(object)) => return Some(self.target(id, object, spec, None).await),
            Ok(None) => {
                let line = format!("{id}: not in the cluster. If it is to stay away, delete its manifest");
                self.report.fail(EXIT_FINDINGS, line);
            }
            Err(error) => self.report.fail(EXIT_ERROR, format!("{id}: not checked: {error}")),
        }
        None
    }

    async fn by_owner(&mut self, id: ObjectId) -> Result<Target, Failure> {
        let missing = || format!("{id} is not in the cluster{}", self.connection.in_context());
        let object = cluster::fetch_as_applied(&mut self.discovery, &id).await?.ok_or_else(missing)?;
        let advice = "Give --path or --repo";
        let Some(owner) = self.owner_of(&object).map(|owner| owner.id.clone()) else {
            let causes: String = self.snapshot.owners().unreadable().map(|cause| format!(": {cause}")).collect();
            return Err(format!("no owner in this cluster is known to deploy {id}{causes}. {advice}").into());
        };
        let links =
            self.owner_links(&owner).await.map_err(|error| format!("cannot read the owners of {id}: {error}"))?;
        // They only tell which files are shared, and the checkout tells most of that too.
        let siblings = self.discovery.list(&owner.group, &owner.kind).await.unwrap_or_default();
        let chain =
            OwnerChain::new(links, siblings).ok_or_else(|| format!("{owner} leads to no git repository. {advice}"))?;
        let spec = chain.spec();
        spec.validate().map_err(|error| format!("{owner}: {error}"))?;
        Ok(self.target(id, object, spec, Some(chain)).await)
    }

    async fn owner_links(&mut self, first: &ObjectId) -> Result<Vec<OwnerLink>, Failure> {
        let (mut links, mut seen, mut next) = (Vec::new(), BTreeSet::new(), Some(first.clone()));
        // Flux's bootstrap deploys its own Kustomization.
        while let Some(id) = next.take().filter(|id| links.len() < MAX_OWNERS && seen.insert(id.clone())) {
            let Some(owner) = self.discovery.fetch(&id, "").await? else { break };
            if let Some(holder) = OwnerLink::spec_holder(&owner) {
                next = Some(holder);
                continue;
            }
            next = self.owner_of(&owner).map(|above| above.id.clone());
            let (mut link, mut asked) = (OwnerLink::new(owner), BTreeSet::new());
            while let Some(reference) = link.references().into_iter().find(|id| asked.insert(id.clone())) {
                self.discovery.fetch(&reference, "").await?.into_iter().for_each(|object| link.add_referenced(object));
            }
            links.push(link);
        }
        Ok(links)
    }

    fn owner_of(&self, object: &Value) -> Option<&Owner> {
        self.snapshot.owners().owner_of(&ObjectId::of(object), &Json::parse(&object.to_string(), &Arena::new())?)
    }

    async fn target(&self, id: ObjectId, object: Value, spec: SourceSpec, owners: Option<OwnerChain>) -> Target {
        let owner = self.owner_of(&object);
        let sync_command = owner.and_then(|owner| {
            Tool::of_owner(&owner.id).filter(|tool| tool.skips_objects_in_sync)?.sync_command(&owner.id)
        });
        let revision = owner.and_then(|owner| owner.revision.as_deref());
        // Flux writes `main@sha1:HASH`.
        let hash = revision.and_then(|revision| revision.rsplit(|c: char| !c.is_ascii_hexdigit()).next());
        let applied_commit = hash.filter(|hash| hash.len() >= COMMIT_HASH_LENGTH).map(str::to_owned);
        // Without a Drift, or the right to read it, the field managers have to do.
        let drift = cluster::fetch_drift(&self.connection.client, &id).await.ok().flatten();
        let drift = drift.filter(|drift| drift.state.is_open() && object["metadata"]["uid"] == drift.object_uid);
        Target { live: LiveObject { id, object, applied_commit }, spec, owners, drift, sync_command }
    }
}

fn broken_files(snapshot: &Snapshot) -> impl Iterator<Item = String> {
    let notices = snapshot.sources().iter().flat_map(|source| &source.content).flat_map(|content| &content.notices);
    let broken = notices.filter(|notice| notice.kind == NoticeKind::Broken);
    broken.map(|notice| format!("{}: {}", notice.file, notice.reason))
}
