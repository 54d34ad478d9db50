//! Measures false alarms and misses on a folder of manifests, in enforce mode.
//!
//! An ordinary user creates, applies and replaces each object as git declares it, which must pass in
//! silence. Then single values are changed or removed, which must be denied.

mod edits;
mod objects;

use std::fmt;
use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};

pub use edits::pointers;
pub use objects::{collection, label, read_file};

use crate::lab::{ALICE, Api, FLUX, Lab, Reply, eventually};

pub struct Options {
    pub config: Option<String>,
    /// How many values of each object are tried.
    pub samples: usize,
    pub seed: u64,
}

#[derive(Default)]
pub struct Report {
    pub objects: usize,
    pub writes: usize,
    pub edits: usize,
    pub false_alarms: Vec<String>,
    pub misses: Vec<String>,
    /// What could not be measured, each with its reason.
    pub skipped: Vec<String>,
}

pub fn run(lab: &Lab, folder: &Path, options: &Options) -> Result<Report, String> {
    let mut report = Report::default();
    let objects = objects::declare(lab, folder, &mut report.skipped)?;
    let (user, applier) = (lab.api(ALICE), lab.api(FLUX));
    objects::create_undeclared_namespaces(&applier, &objects);
    let serve = lab.serve().enforce().without_source().flag("--path", lab.repo.path());
    let _gate = match &options.config {
        Some(config) => serve.config(config).start_registered(),
        None => serve.start_registered(),
    };

    let mut sweep = Sweep { user, applier, options, report };
    objects.iter().for_each(|object| sweep.measure(object));
    Ok(sweep.report)
}

struct Sweep<'a> {
    user: Api,
    applier: Api,
    options: &'a Options,
    report: Report,
}

impl Sweep<'_> {
    fn measure(&mut self, object: &Value) {
        let Some(collection) = collection(&self.applier, object) else {
            return self.skip(object, "its kind is not served");
        };
        let item = format!("{collection}/{}", object["metadata"]["name"].as_str().unwrap());
        let trial = self.applier.create(&format!("{collection}?dryRun=All"), object);
        if trial.status >= 300 {
            return self.skip(object, trial.body["message"].as_str().unwrap_or_default());
        }
        self.report.objects += 1;

        let created = self.user.create(&collection, object);
        if created.status >= 300 {
            self.applier.create(&collection, object);
        }
        let applied = self.user.apply(&format!("{item}?fieldManager=sweep&force=true&dryRun=All"), object);
        let replaced = self.replace(&item, object);
        for (verb, reply) in [("create", created), ("apply", applied), ("replace", replaced)] {
            self.expect_silence(object, verb, &reply);
        }

        if object["kind"] == "CustomResourceDefinition" {
            eventually("a CRD's names to be settled", || {
                let conditions = &self.applier.get(&item).body["status"]["conditions"];
                let is = |kind: &str, status: &str| {
                    let mut conditions = conditions.as_array().into_iter().flatten();
                    conditions.any(|condition| condition["type"] == kind && condition["status"] == status)
                };
                is("Established", "True") || is("NamesAccepted", "False")
            });
        }
        self.expect_denials(object, &item);
    }

    /// As `kubectl replace` does it.
    fn replace(&self, item: &str, object: &Value) -> Reply {
        let mut object = object.clone();
        object["metadata"]["resourceVersion"] = self.user.get(item).body["metadata"]["resourceVersion"].take();
        self.user.replace(&format!("{item}?dryRun=All"), &object)
    }

    fn expect_silence(&mut self, object: &Value, verb: &str, reply: &Reply) {
        let outcome = reply.outcome();
        let said = outcome.stderr.lines().find(|line| line.contains("driftgate"));
        self.report.writes += usize::from(outcome.succeeded() || said.is_some());
        self.report.false_alarms.extend(said.map(|said| format!("{verb} {}: {said}", label(object))));
    }

    fn expect_denials(&mut self, object: &Value, item: &str) {
        let stored = content(self.applier.get(item).body);
        let dry_run = format!("{item}?dryRun=All");
        for edit in edits::sample(object, self.options.samples, self.options.seed) {
            let patch = json!([edit]);
            // An applier is never denied, so its dry run tells whether the edit is valid and has an effect.
            // The API server hangs up on some invalid CRDs instead of answering.
            let trial = self.applier.try_call(Method::PATCH, &dry_run, "application/json-patch+json", Some(&patch));
            if !trial.is_ok_and(|trial| trial.status < 300 && content(trial.body) != stored) {
                continue;
            }
            self.report.edits += 1;
            if !self.user.json_patch(&dry_run, &patch).outcome().denied() {
                let [verb, path] = ["op", "path"].map(|key| edit[key].as_str().unwrap());
                self.report.misses.push(format!("{}: {verb} {path}", label(object)));
            }
        }
    }

    fn skip(&mut self, object: &Value, reason: &str) {
        self.report.skipped.push(format!("{}: {reason}", label(object)));
    }
}

/// The object without what the server changes on any write.
fn content(mut object: Value) -> Value {
    object["metadata"] = json!([object["metadata"]["labels"], object["metadata"]["annotations"]]);
    object["status"] = Value::Null;
    object
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups = [("skipped", &self.skipped), ("FALSE ALARM", &self.false_alarms), ("MISSED", &self.misses)];
        for (heading, lines) in groups {
            lines.iter().try_for_each(|line| writeln!(f, "{heading} {line:.400}"))?;
        }
        write!(
            f,
            "{} objects: {} false alarms in {} faithful writes, {} missed of {} edits",
            self.objects,
            self.false_alarms.len(),
            self.writes,
            self.misses.len(),
            self.edits,
        )
    }
}
