//! Deciding, by what a folder holds, how each part of it is rendered.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::fleet;
use super::folder::{Folder, FolderError, Listing};
use super::helm::{self, Release};
use super::ignore_files::IgnoreFiles;
use super::kustomize::{self, Build};
use super::unit::{Failure, Input, Recipe, Unit};
use crate::object::Notice;
use crate::policy::{HelmSpec, Renderer, SourceSpec};

#[derive(Default)]
pub struct Plan {
    pub units: Vec<Unit>,
    pub notices: Vec<Notice>,
    /// The names of the folders that could not be listed.
    pub unreadable: Vec<String>,
}

impl Plan {
    /// A kustomization or chart is rendered whole, even with files that the globs leave out.
    fn unskip_inputs(&mut self, folder: &Folder) {
        if self.notices.is_empty() {
            return;
        }
        let inputs: BTreeSet<_> = self.units.iter().flat_map(Unit::files).map(|file| folder.name(file)).collect();
        self.notices.retain(|notice| !inputs.contains(&notice.file));
    }
}

/// The files and folders that a unit takes as input, which are thus not declared on their own.
pub type Uses = BTreeSet<PathBuf>;

/// The files that the source's globs and the ignore files leave.
pub struct Selection {
    pub files: Vec<PathBuf>,
    pub unreadable: Vec<PathBuf>,
    pub ignore_files: IgnoreFiles,
}

/// Whether the file makes its folder a kustomization, a chart or a bundle.
pub fn is_marker(path: &Path) -> bool {
    renderer_marked_by(path).is_some()
}

fn renderer_marked_by(path: &Path) -> Option<Renderer> {
    match path.file_name()?.to_str()? {
        name if fleet::FILE_NAMES.contains(&name) => Some(Renderer::Fleet),
        name if kustomize::FILE_NAMES.contains(&name) => Some(Renderer::Kustomize),
        helm::FILE_NAME => Some(Renderer::Helm),
        _ => None,
    }
}

pub fn may_hold_manifests(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// A folder that a tool renders as a whole.
struct Root {
    renderer: Renderer,
    marker: PathBuf,
}

pub fn plan(folder: &Folder, spec: &SourceSpec) -> Result<Plan, FolderError> {
    let mut plan = Plan::default();
    if let Some(helm) = &spec.helm {
        plan.units.push(configured_chart(folder, spec, helm));
        return Ok(plan);
    }
    let selection = select_files(folder, spec, &mut plan)?;
    let roots = find_roots(folder, spec, &selection.files);

    let mut used = Uses::new();
    let mut users: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    let mut units = Vec::new();
    for (path, root) in &roots {
        let mut uses = Uses::new();
        let path = path.canonicalize().unwrap_or_else(|_| path.clone());
        let recipe = match root.renderer {
            Renderer::Fleet => fleet::plan(folder, spec, &root.marker, &selection, &mut uses),
            Renderer::Kustomize => {
                Build::plan(folder, spec, &path, &mut uses).map(|build| Input::Kustomization(build.into()).into())
            }
            _ => chart(folder, spec, &HelmSpec::default(), &path, &mut uses),
        };
        if recipe.is_err() {
            uses.extend(mentioned_paths(folder, &root.marker));
        }
        for outside in uses.iter().filter(|used| !used.starts_with(&path)) {
            users.entry(outside.clone()).or_default().insert(path.clone());
        }
        used.append(&mut uses);
        units.push((path, Unit { name: folder.name(&root.marker).into(), renderer: root.renderer, recipe }));
    }
    // Those that use each other stay, so that the cycle is reported.
    let is_used_by = |path, user| users.get(path).is_some_and(|users| users.contains(user));
    let is_base = |path| users.get(path).into_iter().flatten().any(|user| !is_used_by(user, path));
    let bases: Uses = users.keys().filter(|path| is_base(*path)).cloned().collect();
    // Fleet deploys every bundle, whoever else uses its files.
    units.retain(|(path, unit)| unit.renderer == Renderer::Fleet || !bases.contains(path));
    plan.units.extend(units.into_iter().map(|(_, unit)| unit));
    plan.unskip_inputs(folder);

    for file in selection.files.into_iter().filter(|file| may_hold_manifests(file) || *file == folder.start) {
        if !used.is_empty() && used.contains(&file.canonicalize().unwrap_or_else(|_| file.clone())) {
            continue;
        }
        let name = folder.name(&file);
        match file.ancestors().find_map(|ancestor| roots.get(ancestor)) {
            None => plan.units.push(Unit {
                name: name.into(),
                renderer: Renderer::Plain,
                recipe: Ok(Input::File(file).into()),
            }),
            Some(root) if root.renderer == Renderer::Kustomize && root.marker != file => {
                let reason = format!("{} does not use it", folder.name(&root.marker));
                plan.notices.push(Failure::skipped(reason).into_notice(&name));
            }
            Some(_) => {}
        }
    }
    Ok(plan)
}

fn select_files(folder: &Folder, spec: &SourceSpec, plan: &mut Plan) -> Result<Selection, FolderError> {
    let (included, excluded) = (spec.included()?, spec.excluded()?);
    let Listing { mut files, mut unreadable } = folder.list(&folder.start)?;
    let ignore_files = IgnoreFiles::read(folder, &files);
    let mut left_out = Vec::new();
    files.retain(|file| {
        let relative = || file.strip_prefix(&folder.root).unwrap_or(file);
        let reason = if !excluded.is_empty() && excluded.is_match(relative()) {
            "the source's `exclude` matches it".into()
        } else if !included.is_empty() && !included.is_match(relative()) && !is_marker(file) {
            "the source's `include` does not match it".into()
        } else if let Some(ignore_file) = ignore_files.that_ignores(file) {
            format!("{} ignores it", folder.name(ignore_file))
        } else {
            return true;
        };
        if may_hold_manifests(file) {
            left_out.push(Failure::skipped(reason).into_notice(&folder.name(file)));
        }
        false
    });
    plan.notices.append(&mut left_out);

    unreadable.retain(|(path, _)| {
        !excluded.is_match(path.strip_prefix(&folder.root).unwrap_or(path)) && ignore_files.that_ignores(path).is_none()
    });
    for (path, error) in &unreadable {
        let name = folder.name(path);
        plan.notices.push(Failure::broken(format!("cannot list the folder: {error}")).into_notice(&name));
        plan.unreadable.push(name);
    }
    let unreadable = unreadable.into_iter().map(|(path, _)| path).collect();

    // A tool's folder is rendered as a whole if `include` matches anything in it.
    if !included.is_empty() {
        let is_included = |file: &&PathBuf| included.is_match(file.strip_prefix(&folder.root).unwrap_or(file));
        let wanted: BTreeSet<_> =
            files.iter().filter(is_included).flat_map(|file| file.ancestors()).map(Path::to_owned).collect();
        files.retain(|file| !is_marker(file) || file.parent().is_some_and(|parent| wanted.contains(parent)));
    }
    Ok(Selection { files, unreadable, ignore_files })
}

/// The outermost kustomizations and charts, and every Fleet bundle.
fn find_roots(folder: &Folder, spec: &SourceSpec, files: &[PathBuf]) -> BTreeMap<PathBuf, Root> {
    let mut marked: Vec<_> = files
        .iter()
        .filter_map(|file| Some(Root { renderer: renderer_marked_by(file)?, marker: file.clone() }))
        .filter(|root| spec.renderer.is_none_or(|chosen| chosen == root.renderer))
        .collect();
    // Where a folder has several markers, a bundle comes first, then a kustomization.
    marked.sort_by_key(|root| (root.marker.components().count(), root.renderer != Renderer::Fleet, root.renderer));

    let usual_marker = match spec.renderer {
        Some(Renderer::Fleet) => fleet::FILE_NAMES.first(),
        Some(Renderer::Kustomize) => kustomize::FILE_NAMES.first(),
        Some(Renderer::Helm) => Some(&helm::FILE_NAME),
        Some(Renderer::Plain) | None => None,
    };
    if let Some((renderer, name)) = spec.renderer.zip(usual_marker)
        && marked.first().is_none_or(|root| root.marker.parent() != Some(&folder.root))
    {
        marked.insert(0, Root { renderer, marker: folder.root.join(name) });
    }

    let mut roots = BTreeMap::new();
    for root in marked {
        let Some(path) = root.marker.parent().map(Path::to_owned) else { continue };
        if root.renderer == Renderer::Fleet || !path.ancestors().any(|outer| roots.contains_key(outer)) {
            roots.entry(path).or_insert(root);
        }
    }
    roots
}

fn configured_chart(folder: &Folder, spec: &SourceSpec, helm: &HelmSpec) -> Unit {
    let chart_name = helm.chart.as_deref().unwrap_or_default();
    let name = match helm.repo {
        Some(_) => chart_name.into(),
        None => folder.name(&folder.root.join(chart_name).join(helm::FILE_NAME)),
    };
    let recipe = chart(folder, spec, helm, &folder.root, &mut Uses::new());
    Unit { name: name.into(), renderer: Renderer::Helm, recipe }
}

fn chart(folder: &Folder, spec: &SourceSpec, helm: &HelmSpec, base: &Path, uses: &mut Uses) -> Result<Recipe, Failure> {
    Ok(Input::Chart(Release::of_source(folder, spec, helm, base, uses)?.into(), None).into())
}

/// What a broken file seems to point at, so that its bases are not declared in its place.
fn mentioned_paths(folder: &Folder, file: &Path) -> Vec<PathBuf> {
    let bytes = folder.read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let words = text.split(|c: char| c.is_whitespace() || "[]{},'\"".contains(c));
    let resolve = |word| folder.resolve(file.parent()?, word).ok()?;
    words.filter(|word| word.contains("../")).filter_map(resolve).collect()
}
