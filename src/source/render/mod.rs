//! Turning a folder into the manifests that a GitOps tool would apply.
//!
//! `plan` splits the folder into units: a file, a kustomization, a chart or a Fleet bundle. A unit
//! is rendered again only when its inputs change, and keeps its last good objects when it fails.

mod agreement;
mod capabilities;
mod chart_store;
mod complaint;
mod declare;
mod digests;
mod edition;
mod exclusion;
mod fleet;
mod folder;
mod helm;
mod ignore_files;
mod kustomize;
mod plan;
mod sops;
mod sveltos;
mod unit;
mod unstable;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::HashMap;

pub use folder::{Folder, FolderError};
pub use ignore_files::is_ignore_file;
pub use plan::is_marker;

use self::chart_store::ChartStore;
use self::declare::Declared;
use self::digests::Digests;
use self::unit::{Context, Input, Recipe, Unit};
use super::program::Runner;
use crate::object::{Notice, NoticeKind, SourceContent};
use crate::policy::{Renderer, SourceSpec};

const MAX_PARALLEL_PROGRAMS: usize = 4;
const MIN_RETRY_PAUSE: Duration = Duration::from_secs(10);
/// A slow failure is retried rarely, since the source sees no new commit meanwhile.
const RETRY_PAUSE_PER_TIME_SPENT: u32 = 20;

/// What one source's last rendering leaves for the next.
#[derive(Default)]
pub struct Rendering {
    units: HashMap<Arc<str>, Rendered>,
    digests: Digests,
    charts: ChartStore,
}

struct Rendered {
    fingerprint: u64,
    declared: Declared,
    /// Set after a failure that may pass by itself.
    retry_at: Option<Instant>,
    /// It is planned from the manifest that holds it, and not from a listing.
    is_embedded: bool,
}

impl Rendered {
    fn is_due(&self) -> bool {
        self.retry_at.is_some_and(|time| time <= Instant::now())
    }
}

impl Rendering {
    /// Whether rendering the same files again may give another result.
    pub fn is_worth_retrying(&self) -> bool {
        self.units.values().any(Rendered::is_due)
    }

    /// Calls `on_change` before it renders anything whose inputs have changed.
    pub fn render(
        &mut self,
        folder: &Folder,
        spec: &SourceSpec,
        runner: &Runner,
        on_change: &dyn Fn(),
    ) -> Result<SourceContent, FolderError> {
        let plan = plan::plan(folder, spec)?;
        let mut previous = std::mem::take(&mut self.units);
        self.units.reserve(plan.units.len());
        let mut content = SourceContent { notices: plan.notices, ..SourceContent::default() };
        let context = Context { folder, spec, runner };

        self.update(&plan.units, &mut previous, context, on_change);
        self.collect(&plan.units, &mut content);
        self.keep_unlisted(&plan.unreadable, &mut previous, &mut content);
        content.notices.extend(self.colliding_overlays(&plan.units, spec));

        let embedded = sveltos::plan(&content.manifests);
        content.notices.extend(embedded.notices);
        self.update(&embedded.units, &mut previous, context, on_change);
        self.collect(&embedded.units, &mut content);

        let used: BTreeSet<_> = plan.units.iter().map(|unit| unit.renderer).collect();
        let mut used: Vec<_> = used.iter().map(Renderer::to_string).collect();
        used.extend((!embedded.units.is_empty()).then(|| "sveltos".into()));
        content.renderer = if used.is_empty() { Renderer::Plain.to_string() } else { used.join(", ") };
        self.digests.forget_unused();
        self.charts.forget_old();
        Ok(content)
    }

    fn update(
        &mut self,
        units: &[Unit],
        previous: &mut HashMap<Arc<str>, Rendered>,
        context: Context,
        on_change: &dyn Fn(),
    ) {
        let mut outdated = Vec::new();
        for unit in units {
            let fingerprint = unit.fingerprint(&mut self.digests);
            let last = previous.remove(&unit.name);
            let has_changed = last.as_ref().is_none_or(|last| last.fingerprint != fingerprint);
            match last {
                Some(last) if !has_changed && !last.is_due() => {
                    self.units.insert(Arc::clone(&unit.name), last);
                }
                last => outdated.push((unit, fingerprint, last, has_changed)),
            }
        }
        if outdated.iter().any(|(.., has_changed)| *has_changed) {
            on_change();
        }

        let programs = outdated.iter().filter(|(unit, ..)| unit.renderer != Renderer::Plain).count();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = programs.min(cores).min(MAX_PARALLEL_PROGRAMS);
        let rendered = in_parallel(outdated, threads, |(unit, fingerprint, last, _)| {
            (Arc::clone(&unit.name), render_unit(unit, fingerprint, last, context, &self.charts))
        });
        self.units.extend(rendered);
    }

    fn collect(&self, units: &[Unit], content: &mut SourceContent) {
        for rendered in units.iter().filter_map(|unit| self.units.get(&unit.name)) {
            content.manifests.extend(rendered.declared.manifests.iter().cloned());
            content.possible.extend(rendered.declared.possible.iter().cloned());
            content.notices.extend(rendered.declared.notices.iter().cloned());
        }
    }

    /// What lies in a folder that cannot be listed keeps its last good objects.
    fn keep_unlisted(
        &mut self,
        folders: &[String],
        previous: &mut HashMap<Arc<str>, Rendered>,
        content: &mut SourceContent,
    ) {
        let is_unlisted = |name: &str| folders.iter().any(|folder| Path::new(name).starts_with(folder));
        let kept: BTreeMap<_, _> = previous.extract_if(|name, last| !last.is_embedded && is_unlisted(name)).collect();
        content.manifests.extend(kept.values().flat_map(|last| last.declared.manifests.iter().cloned()));
        self.units.extend(kept);
    }

    /// Overlays for several clusters declare the same objects, and only one of them is meant.
    fn colliding_overlays(&self, units: &[Unit], spec: &SourceSpec) -> Option<Notice> {
        let mut first_declared = HashMap::default();
        let mut colliding = BTreeSet::new();
        for unit in units.iter().filter(|unit| unit.renderer == Renderer::Kustomize) {
            for manifest in &self.units.get(&unit.name)?.declared.manifests {
                let id = &manifest.id;
                let namespace = if id.namespace.is_empty() { spec.namespace() } else { &id.namespace };
                let key = (&id.group, &id.kind, namespace, &id.name);
                let (overlay, first) = *first_declared.entry(key).or_insert((unit, manifest));
                if overlay.name != unit.name && !first.says_the_same_as(manifest) {
                    colliding.extend([overlay.folder_name(), unit.folder_name()]);
                }
            }
        }
        let colliding = Vec::from_iter(colliding);
        Some(Notice {
            kind: NoticeKind::NotCovered,
            file: colliding.first()?.to_string(),
            line: None,
            reason: format!(
                "several overlays declare the same objects: choose one of {} as the source's path",
                colliding.join(", ")
            ),
        })
    }
}

fn render_unit(
    unit: &Unit,
    fingerprint: u64,
    last: Option<Rendered>,
    context: Context,
    charts: &ChartStore,
) -> Rendered {
    let started = Instant::now();
    let is_embedded = matches!(unit.recipe, Ok(Recipe { input: Input::Embedded { .. }, .. }));
    let failure = match unit.render(context, charts) {
        Ok(declared) => return Rendered { fingerprint, declared, retry_at: None, is_embedded },
        Err(failure) => failure,
    };
    let pause = MIN_RETRY_PAUSE.max(started.elapsed() * RETRY_PAUSE_PER_TIME_SPENT);
    let retry_at = failure.may_pass.then(|| Instant::now() + pause);
    let last_good = last.filter(|_| failure.kind == NoticeKind::Broken);
    let mut declared = Declared {
        notices: vec![failure.into_notice(&unit.name)],
        ..last_good.map(|last| last.declared).unwrap_or_default()
    };
    for manifest in declared.manifests.iter_mut().filter(|manifest| !manifest.outdated) {
        Arc::make_mut(manifest).outdated = true;
    }
    Rendered { fingerprint, declared, retry_at, is_embedded }
}

/// The results come in no particular order.
fn in_parallel<T: Send, R: Send>(jobs: Vec<T>, threads: usize, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let jobs = Mutex::new(jobs.into_iter());
    let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(&work).collect::<Vec<_>>();
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(drain)).collect();
        let mut results = drain();
        results.extend(others.into_iter().flat_map(|other| other.join().unwrap_or_default()));
        results
    })
}
