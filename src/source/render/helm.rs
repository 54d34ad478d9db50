//! Running the real `helm template`, on a copy of the chart.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::capabilities::Capabilities;
use super::chart_store::{ChartStore, RemoteChart, helm_in};
use super::edition::{self, Edition, Editor};
use super::folder::Folder;
use super::kustomize::{Build, read_output};
use super::plan::Uses;
use super::unit::{Context, Failure};
use super::unstable::{self, Differences, Variation};
use super::{complaint, ignore_files};
use crate::object::{Document, ObjectId};
use crate::policy::{HelmSpec, SourceSpec};
use crate::source::scratch_folder;

pub const FILE_NAME: &str = "Chart.yaml";
const MAX_DEPENDENCIES: usize = 200;
/// Stand-ins for a release name that is not known. Whatever depends on it differs between them.
const UNKNOWN_NAMES: [&str; 2] = ["unknown-release", "some-other-name"];
const OTHER_NAMESPACE: &str = "elsewhere";

#[derive(Hash, Default)]
pub struct Release {
    /// `None` if only the applier knows it.
    pub name: Option<String>,
    /// What a release with no name is assumed to be called.
    pub usual_name: Option<String>,
    /// `None` if nothing says where the release goes.
    pub namespace: Option<String>,
    /// Later ones win.
    values: Vec<Values>,
    capabilities: Capabilities,
    /// What makes up the chart, by its place in the copy.
    parts: BTreeMap<PathBuf, Part>,
    /// Every file that rendering reads.
    pub files: Vec<PathBuf>,
}

#[derive(Hash)]
enum Values {
    File(PathBuf),
    Inline(Value),
}

#[derive(Hash)]
enum Part {
    File(PathBuf),
    Remote(RemoteChart),
}

/// What one run of helm is told.
#[derive(Clone, Copy)]
struct Run<'a> {
    name: &'a str,
    namespace: &'a str,
    cluster: &'a Capabilities,
    edition: Edition,
    is_upgrade: bool,
}

/// A template's file, if it is in the source, and what it gives.
pub type Output = Vec<(Option<String>, Vec<Document>)>;

impl Release {
    /// The release that a source's own settings describe. `base` is where its paths start.
    pub fn of_source(
        folder: &Folder,
        spec: &SourceSpec,
        helm: &HelmSpec,
        base: &Path,
        uses: &mut Uses,
    ) -> Result<Self, Failure> {
        let chart = helm.chart.as_deref().unwrap_or(".");
        let mut release = match &helm.repo {
            Some(repo) => {
                let version = helm.version.as_deref().unwrap_or_default();
                let remote = RemoteChart::new(repo, chart, version)?;
                Self { usual_name: chart.rsplit('/').next().map(Into::into), ..Self::remote(remote) }
            }
            None => Self::local(folder, &folder.require(base, chart)?, uses)?,
        };
        release.name.clone_from(&helm.release_name);
        release.namespace.clone_from(&spec.namespace);
        release.capabilities =
            Capabilities { kube_version: helm.kube_version.clone(), api_versions: helm.api_versions.clone() };
        for file in &helm.values_files {
            release.add_values_file(folder.require(base, file)?, uses);
        }
        release.add_values(helm.values.clone().into());
        Ok(release)
    }

    pub fn remote(chart: RemoteChart) -> Self {
        Self { parts: [(PathBuf::new(), Part::Remote(chart))].into(), ..Self::default() }
    }

    pub fn local(folder: &Folder, path: &Path, uses: &mut Uses) -> Result<Self, Failure> {
        if path.is_file() {
            let reason = "it is a file, and only a chart's folder is rendered: unpack it, or name its chart repository";
            return Err(Failure::not_covered(reason).in_file(folder.name(path)));
        }
        let metadata = folder.settings(&path.join(FILE_NAME))?;
        let usual_name = metadata["name"].as_str().map(Into::into);
        let mut release = Self { usual_name, ..Self::default() };
        let mut pending = vec![(path.to_owned(), PathBuf::new())];
        for _ in 0..MAX_DEPENDENCIES {
            let Some((path, place)) = pending.pop() else { break };
            uses.insert(path.clone());
            // Helm applies the top chart's ignore file itself, and a dependency's only when it packs it.
            let ignored = ignore_files::of_chart(folder, &path).filter(|_| place != Path::new(""));
            for file in folder.files_under(&path)?.into_iter().filter(|file| file.exists()) {
                let within = file.strip_prefix(&path).unwrap_or(&file);
                if !ignored.as_ref().is_some_and(|rules| rules.matched_path_or_any_parents(within, false).is_ignore()) {
                    release.parts.insert(place.join(within), Part::File(file.clone()));
                }
                release.files.push(file);
            }
            release.add_dependencies(folder, &path, &place, &mut pending)?;
        }
        if !pending.is_empty() {
            return Err(Failure::broken(format!("its dependencies form a cycle, or are more than {MAX_DEPENDENCIES}")));
        }
        if metadata["type"] == "library" {
            return Err(Failure::skipped("it is a library chart"));
        }
        Ok(release)
    }

    /// Stands in for `helm dependency build`, which would read any `file://` path and write into the source.
    fn add_dependencies(
        &mut self,
        folder: &Folder,
        path: &Path,
        place: &Path,
        pending: &mut Vec<(PathBuf, PathBuf)>,
    ) -> Result<(), Failure> {
        let locked = dependencies(folder, path, ["Chart.lock", "requirements.lock"])?;
        for (index, dependency) in dependencies(folder, path, [FILE_NAME, "requirements.yaml"])?.iter().enumerate() {
            let text = |key| dependency[key].as_str().unwrap_or_default();
            let (name, repository) = (text("name"), text("repository"));
            if repository.is_empty() || is_vendored(path, name) {
                continue;
            }
            let place = place.join(format!("charts/dependency-{index}"));
            if let Some(written) = repository.strip_prefix("file://") {
                pending.push((folder.require(path, written)?, place));
            } else {
                let lock = locked.get(index).filter(|lock| lock["name"] == name);
                let version = lock.and_then(|lock| lock["version"].as_str()).unwrap_or(text("version"));
                self.parts.insert(place, Part::Remote(RemoteChart::new(repository, name, version)?));
            }
        }
        Ok(())
    }

    pub fn add_values(&mut self, values: Value) {
        self.values.push(Values::Inline(values));
    }

    pub fn add_values_file(&mut self, file: PathBuf, uses: &mut Uses) {
        uses.insert(file.clone());
        self.files.push(file.clone());
        self.values.push(Values::File(file));
    }

    pub fn retain_files(&mut self, keep: impl Fn(&Path) -> bool) {
        self.parts.retain(|_, part| !matches!(part, Part::File(file) if !keep(file)));
        self.files.retain(|file| keep(file) || file.ends_with(ignore_files::HELM));
    }

    /// Renders as an install, as a later upgrade, and with a stand-in for each setting that nobody gave.
    /// What differs is not known.
    pub fn render(
        &self,
        context: Context,
        charts: &ChartStore,
        then: Option<&Build>,
        remarks: &mut Vec<Failure>,
    ) -> Result<(Output, Differences), Failure> {
        let scratch = scratch_folder()?;
        let scratch = scratch.path();
        self.assemble(context, charts, scratch)?;
        let editor = Editor::new(scratch, &scratch.join("chart"));
        let clusters = self.capabilities.stand_ins(scratch);
        let render = |run: Run| {
            editor.write(run.edition)?;
            let output = self.template(context, scratch, run)?;
            match then {
                Some(build) => Ok(vec![(None, build.run_on(context, output.as_bytes())?)]),
                None => self.split_by_template(context.folder, &output),
            }
        };
        let first = Run {
            name: self.name.as_deref().or(self.usual_name.as_deref()).unwrap_or(UNKNOWN_NAMES[0]),
            namespace: self.namespace.as_deref().unwrap_or(context.spec.namespace()),
            cluster: &self.capabilities,
            edition: Edition::First,
            is_upgrade: false,
        };
        let mut install = render(first)?;
        let mut differences = Differences::default();
        for (run, variation) in self.variations(first, &clusters, &editor) {
            match render(run) {
                Ok(other) => unstable::forget_differences(&mut install, &other, variation, &mut differences),
                // A chart that refuses the stand-in insists on what was assumed.
                Err(refusal) if variation != Variation::Unknown && !refusal.may_pass => {}
                Err(failure) => return Err(failure),
            }
        }

        let later = Run { edition: Edition::Later, ..first };
        // Some charts refuse to upgrade without the passwords that they would look up in the cluster.
        let upgrade = render(Run { is_upgrade: true, ..later }).or_else(|_| render(later))?;
        unstable::forget_differences(&mut install, &upgrade, Variation::Either, &mut differences);
        let hint = if self.name.is_none() { ": set helm.releaseName" } else { "" };
        for kind in &differences.dropped {
            remarks.push(Failure::not_covered(format!("a {kind} has no fixed name, or is not in every release{hint}")));
        }
        for ObjectId { kind, name, .. } in &differences.elsewhere {
            let reason = format!("{kind} {name} is only in some clusters: set helm.kubeVersion and helm.apiVersions");
            remarks.push(Failure::skipped(reason));
        }
        Ok((install, differences))
    }

    /// One run for each thing that `first` has to guess.
    fn variations<'a>(
        &self,
        first: Run<'a>,
        clusters: &'a [Capabilities],
        editor: &Editor,
    ) -> Vec<(Run<'a>, Variation)> {
        let mut runs = Vec::new();
        if self.name.is_none() {
            let variation = if self.usual_name.is_some() { Variation::Assumed } else { Variation::Unknown };
            runs.push((Run { name: UNKNOWN_NAMES[1], ..first }, variation));
        }
        if self.namespace.is_none() {
            runs.push((Run { namespace: OTHER_NAMESPACE, ..first }, Variation::Assumed));
        }
        let editions = [(Edition::OtherSecrets, Variation::Unknown), (Edition::OtherHelm, Variation::Surroundings)];
        for (edition, variation) in editions.into_iter().filter(|(edition, _)| editor.changes_files_for(*edition)) {
            runs.push((Run { edition, ..first }, variation));
        }
        runs.extend(clusters.iter().map(|cluster| (Run { cluster, ..first }, Variation::Surroundings)));
        runs
    }

    fn assemble(&self, context: Context, charts: &ChartStore, scratch: &Path) -> Result<(), Failure> {
        for (place, part) in &self.parts {
            let place = scratch.join("chart").join(place);
            match part {
                Part::File(file) => copy(file, &place)?,
                Part::Remote(chart) => charts.copy(context, chart, &place)?,
            }
        }
        for (index, values) in self.values.iter().enumerate() {
            let place = scratch.join(values_file(index));
            match values {
                Values::File(file) => copy(file, &place)?,
                Values::Inline(values) => fs::write(place, values.to_string())?,
            }
        }
        Ok(())
    }

    fn template(&self, context: Context, scratch: &Path, run: Run) -> Result<String, Failure> {
        let Run { name, namespace, cluster, is_upgrade, .. } = run;
        let mut helm = helm_in(scratch);
        // A values schema can refer to any file or URL, and changes no output.
        helm.args(["template", "--include-crds", "--skip-schema-validation"])
            .arg(format!("--namespace={namespace}"))
            .args(is_upgrade.then_some("--is-upgrade"))
            .args(cluster.kube_version.iter().map(|version| format!("--kube-version={version}")))
            .args(cluster.api_versions.iter().map(|version| format!("--api-versions={version}")))
            .args((0..self.values.len()).map(|index| format!("--values={}", values_file(index))))
            .args(["--", name, "./chart"]);
        let output = context.runner.output(&mut helm).map_err(|error| complaint::failure(error, &[scratch]))?;
        Ok(edition::without_own_document(&output))
    }

    fn split_by_template(&self, folder: &Folder, output: &str) -> Result<Output, Failure> {
        let output = format!("\n{output}");
        let sections = output.split("\n---\n# Source: ").filter(|section| !section.trim().is_empty());
        let read = |section: &str| {
            let (template, text) = section.split_once('\n').unwrap_or((section, ""));
            let within = template.split_once('/').map_or(template, |(_chart, within)| within);
            let file = match self.parts.get(Path::new(within)) {
                Some(Part::File(file)) => Some(folder.name(file)),
                _ => None,
            };
            Ok((file, read_output(format!("{text}\n").as_bytes())?))
        };
        sections.map(read).collect()
    }
}

fn values_file(index: usize) -> String {
    format!("values-{index}.yaml")
}

/// From the first of the files that lists any.
fn dependencies(folder: &Folder, path: &Path, files: [&str; 2]) -> Result<Vec<Value>, Failure> {
    for file in files.iter().map(|name| path.join(name)).filter(|file| file.exists()) {
        if let Some(listed) = folder.settings(&file)?["dependencies"].as_array() {
            return Ok(listed.clone());
        }
    }
    Ok(Vec::new())
}

/// Whether `charts/` has the dependency, as a folder or as `NAME-VERSION.tgz`.
fn is_vendored(path: &Path, name: &str) -> bool {
    let is_archive_of = |file: &str| {
        let version = file.strip_suffix(".tgz").and_then(|stem| stem.strip_prefix(name)?.strip_prefix('-'));
        version.is_some_and(|version| version.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut entries = fs::read_dir(path.join("charts")).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name() == name || is_archive_of(&entry.file_name().to_string_lossy()))
}

/// Makes the folders above `to`. The copy is writable, whatever the original's mode.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    io::copy(&mut fs::File::open(from)?, &mut fs::File::create(to)?).map(drop)
}
