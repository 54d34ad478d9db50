//! What a chart is told about the cluster.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

const OLDEST_KUBERNETES: &str = "1.30.0";

#[derive(Hash, Default, PartialEq)]
pub struct Capabilities {
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
}

impl Capabilities {
    /// If the chart looks at a cluster that the source does not describe: one as unlike helm's default
    /// as can be, which is old and has every API that the chart asks about.
    pub fn stand_in(&self, chart: &Path) -> Option<Self> {
        if *self != Self::default() {
            return None;
        }
        let files = WalkDir::new(chart).into_iter().flatten().filter_map(|entry| fs::read_to_string(entry.path()).ok());
        let templates: Vec<_> = files.filter(|text| text.contains(".Capabilities")).collect();
        let question = Regex::new(r#"APIVersions\.Has\s+"([\w./-]+)""#).ok()?;
        let asked: BTreeSet<_> =
            templates.iter().flat_map(|text| question.captures_iter(text)).map(|found| found[1].to_owned()).collect();
        (!templates.is_empty())
            .then(|| Self { kube_version: Some(OLDEST_KUBERNETES.to_owned()), api_versions: Vec::from_iter(asked) })
    }
}
