//! Running the real `helm template` on a copy of the chart, once for each thing that is not known.

use std::fs;
use std::path::Path;

use super::{Output, Part, Release, Values, copy};
use crate::object::ObjectId;
use crate::source::render::capabilities::Capabilities;
use crate::source::render::chart_store::{ChartStore, helm_in};
use crate::source::render::complaint;
use crate::source::render::edition::{self, Edition, Editor};
use crate::source::render::folder::Folder;
use crate::source::render::kustomize::{Build, read_output};
use crate::source::render::unit::{Context, Failure};
use crate::source::render::unstable::{self, Differences, Variation};
use crate::source::scratch_folder;

/// Stand-ins for a release name that is not known. Whatever depends on it differs between them.
const UNKNOWN_NAMES: [&str; 2] = ["unknown-release", "some-other-name"];
const OTHER_NAMESPACE: &str = "elsewhere";

/// What one run of helm is told.
#[derive(Clone, Copy)]
struct Run<'a> {
    name: &'a str,
    namespace: &'a str,
    cluster: &'a Capabilities,
    edition: Edition,
    is_upgrade: bool,
}

impl Release {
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
