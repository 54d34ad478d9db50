//! Writes judged with no server. What the API server itself decides is tested in `tests/e2e`.

mod defaults;
mod doubts;
mod drift;
mod duplicates;
mod flux;
mod guarded;
mod lists;
mod managed_fields;
mod memory;
mod older_drift;
mod owners;
mod properties;
mod records;
mod respelling;
mod scale;
mod values;
mod writers;

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::{ClusterSchemas, Parent, Phase, Request, Snapshot, Verdict, judge};
use crate::baseline::{Manifest, Owners, SourceContent, SourceState, is_hook, is_left_alone, owner_kinds};
use crate::disclosure::Audience;
use crate::json::Arena;
use crate::object::{ObjectId, split_api_version};
use crate::policy::{Config, Mode, Policy};
use crate::yaml::read_documents;

const WEB: &str = include_str!("../../../tests/fixtures/web.yaml");
const GADGET_CRD: &str = include_str!("../../../tests/fixtures/gadget-crd.yaml");
const GADGET: &str = include_str!("../../../tests/fixtures/gadget.yaml");

fn yaml(text: &str) -> Value {
    read_documents(text.as_bytes()).unwrap().remove(0).value
}

/// Applies edits such as `set /spec/replicas 3; add POD/tolerations/- {key: a}; drop APP/args/0`.
fn edited(object: &Value, edits: &str) -> Value {
    let mut object = object.clone();
    for edit in edits.split(';').map(str::trim).filter(|edit| !edit.is_empty()) {
        let mut words = edit.splitn(3, ' ');
        let (verb, path) = (words.next().unwrap(), words.next().unwrap());
        let path = path.replace("APP", "POD/containers/0").replace("POD", "/spec/template/spec");
        let operation = match (verb, words.next()) {
            ("drop", None) => json!({"op": "remove", "path": path}),
            ("move", Some(to)) => {
                json!({"op": "move", "from": path, "path": format!("{}/{to}", path.rsplit_once('/').unwrap().0)})
            }
            ("set", Some(value)) => json!({"op": "replace", "path": path, "value": yaml(&format!("[{value}]"))[0]}),
            ("add", Some(value)) => json!({"op": "add", "path": path, "value": yaml(&format!("[{value}]"))[0]}),
            _ => panic!("bad edit {edit}"),
        };
        json_patch::patch(&mut object, &[serde_json::from_value(operation).unwrap()]).unwrap();
    }
    object
}

fn source(files: &[&str]) -> SourceState {
    let manifests = files.iter().enumerate().flat_map(|(number, text)| {
        let documents = read_documents(text.as_bytes()).unwrap().into_iter();
        documents.map(move |document| {
            let mut manifest = Manifest::new(document, format!("{number}.yaml").into()).unwrap().unwrap();
            (manifest.tracked, manifest.transient) =
                (!is_left_alone(&manifest.json(&Arena::new())), is_hook(&manifest.json(&Arena::new())));
            Arc::new(manifest)
        })
    });
    let content = SourceContent {
        commit: Some("3f2a1c0ffee".into()),
        manifests: manifests.collect(),
        ..SourceContent::default()
    };
    SourceState {
        id: crate::baseline::SourceId::unique(),
        namespace: "shop".into(),
        content: Some(Arc::new(content)),
        reached: Some(SystemTime::now()),
        ..SourceState::default()
    }
}

/// A snapshot in enforce mode, and the writer who acts on it.
struct Scene {
    snapshot: Snapshot,
    user: Value,
    manager: Option<&'static str>,
}

impl Scene {
    /// Git also has the Gadget CRD.
    fn new(config: &str, files: &[&str]) -> Self {
        Self::of_sources(config, vec![source(&[files, &[GADGET_CRD]].concat())])
    }

    fn of_sources(config: &str, sources: Vec<SourceState>) -> Self {
        let mut config = Config::parse(config.as_bytes()).unwrap();
        config.mode.get_or_insert(Mode::Enforce);
        let snapshot =
            Snapshot::new(Arc::new(Policy::new(config)), sources, ClusterSchemas::default(), Some("driftgate".into()));
        Self { snapshot, user: json!({"username": "alice"}), manager: None }
    }

    /// The cluster serves the kinds of these owners.
    fn with_owners(self, objects: &[&str]) -> Self {
        let mut owners = Owners::default();
        for kind in owner_kinds() {
            let of_kind: Vec<_> =
                objects.iter().map(|text| yaml(text)).filter(|one| one["kind"] == kind.kind()).collect();
            let read = of_kind.iter().filter_map(|object| kind.read(object).unwrap().map(Arc::new)).collect();
            owners.set(kind, (!of_kind.is_empty()).then_some(read));
        }
        Self { snapshot: self.snapshot.with_owners(owners), ..self }
    }

    fn by(self, username: &str, groups: &[&str]) -> Self {
        Self { user: json!({"username": username, "groups": groups}), ..self }
    }

    fn using(self, manager: &'static str) -> Self {
        Self { manager: Some(manager), ..self }
    }

    fn request(&self, stored: Option<&Value>, written: Option<&Value>) -> Value {
        // Unless the test has said otherwise, the writer owns what it changes.
        let entries = |object: &Value| object["metadata"].get("managedFields").cloned();
        let is_untouched =
            |(stored, written): &(&Value, &Value)| entries(stored).is_some() && entries(stored) == entries(written);
        let update = stored.zip(written).filter(is_untouched);
        let updated = update
            .map(|(stored, written)| managed_fields::updated(stored, written, self.manager.unwrap_or("kubectl-edit")));
        let written = updated.as_ref().or(written);
        let object = written.or(stored).unwrap();
        let id = self.snapshot.scoped(ObjectId::of(object), "shop");
        let operation = if written.is_none() {
            "DELETE"
        } else if stored.is_none() {
            "CREATE"
        } else {
            "UPDATE"
        };
        json!({
            "uid": "1",
            "kind": {"group": id.group, "version": split_api_version(object["apiVersion"].as_str().unwrap()).1, "kind": id.kind},
            "namespace": id.namespace,
            "operation": operation,
            "userInfo": self.user,
            "options": {"fieldManager": self.manager},
            "object": written,
            "oldObject": stored,
        })
    }

    fn judge(&self, request: &Value, phase: Phase) -> Verdict {
        let review =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string();
        judge(
            &self.snapshot,
            &Request::from_review(review.as_bytes(), &Arena::new()).unwrap(),
            phase,
            Parent::NotFetched,
        )
    }

    fn validate(&self, stored: Option<&Value>, written: &Value) -> Verdict {
        self.judge(&self.request(stored, Some(written)), Phase::Validate)
    }

    fn delete(&self, stored: &Value) -> Verdict {
        self.judge(&self.request(Some(stored), None), Phase::Validate)
    }

    /// The object as the mutating webhook leaves it.
    fn mutated(&self, stored: Option<&Value>, written: &Value) -> Value {
        let mut patched = written.clone();
        if let Some(patch) = self.judge(&self.request(stored, Some(written)), Phase::Mutate).patch {
            json_patch::patch(&mut patched, &patch).unwrap();
        }
        patched
    }

    /// Each case is the edits that the stored object has had, those of the write, and what enforce finds.
    #[track_caller]
    fn assert_updates(&self, manifest: &str, cases: &[(&str, &str, &str)]) {
        let mismatches = cases.iter().filter_map(|(older, edits, expected)| {
            let stored = edited(&yaml(manifest), older);
            let actual = found(&self.validate(Some(&stored), &edited(&stored, edits)));
            (actual != *expected).then(|| format!("`{edits}` after `{older}` gave `{actual}`, not `{expected}`"))
        });
        let mismatches: Vec<_> = mismatches.collect();
        assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    }
}

/// `deny changed spec.replicas; warn added APP.image`, by what enforce does.
fn found(verdict: &Verdict) -> String {
    let lines = verdict.findings.iter().map(|finding| {
        let path = finding.path.replace("spec.template.spec", "POD").replace("POD.containers[name=app]", "APP");
        format!("{} {} {path}", finding.enforced.as_str(), finding.change.kind).trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("; ")
}
