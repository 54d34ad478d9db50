//! Counts the denials in a log.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::cli::{Failure, input};
use crate::policy::FindingType;

#[derive(Default)]
pub(super) struct Denials {
    pub log_lines: usize,
    pub writes: usize,
    pub by_subject: BTreeMap<Subject, BTreeMap<(String, FindingType), Tally>>,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub user: String,
    #[serde(rename = "apiGroup")]
    pub group: String,
    pub kind: String,
}

#[derive(Default)]
pub(super) struct Tally {
    pub count: usize,
    pub namespaces: BTreeSet<String>,
}

#[derive(Deserialize)]
struct LoggedWrite {
    #[serde(flatten)]
    subject: Subject,
    namespace: String,
    name: String,
    findings: Vec<LoggedFinding>,
}

#[derive(Deserialize)]
struct LoggedFinding {
    r#type: FindingType,
    path: String,
    enforced: String,
}

impl Denials {
    pub fn read(&mut self, file: &Path) -> Result<(), Failure> {
        let text = std::io::BufReader::new(encoding_rs_io::DecodeReaderBytes::new(input::open(file)?));
        for line in text.lines() {
            let line = line.map_err(|error| input::unreadable(file, &error))?;
            // `kubectl logs --prefix` and `--timestamps` put text in front.
            let Some(Ok(entry)) = line.find('{').map(|start| serde_json::from_str::<Value>(&line[start..])) else {
                continue;
            };
            self.log_lines += usize::from(entry["level"].is_string());
            if let Ok(write) = LoggedWrite::deserialize(entry) {
                self.add(write);
            }
        }
        Ok(())
    }

    fn add(&mut self, LoggedWrite { subject, namespace, name, findings }: LoggedWrite) {
        let denied = findings.into_iter().filter(|finding| finding.enforced == "deny");
        let fields: BTreeSet<_> = denied.map(|finding| (at_any_index(&finding.path), finding.r#type)).collect();
        if fields.is_empty() {
            return;
        }
        self.writes += 1;
        // Rules match a Namespace by its own name.
        let namespace = if subject.group.is_empty() && subject.kind == "Namespace" { name } else { namespace };
        let tallies = self.by_subject.entry(subject).or_default();
        for field in fields {
            let tally = tallies.entry(field).or_default();
            tally.count += 1;
            tally.namespaces.insert(namespace.clone());
        }
    }
}

/// An entry known only by its position stands elsewhere in the next write.
fn at_any_index(path: &str) -> String {
    let mut pieces = path.split('[');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |general, piece| match piece.split_once(']') {
        Some((index, rest)) if index.parse::<usize>().is_ok() => format!("{general}[*]{rest}"),
        _ => format!("{general}[{piece}"),
    })
}
