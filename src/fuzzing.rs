//! What `scripts/fuzz` feeds with arbitrary bytes. Each panics if something that must hold does not.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::baseline::{Manifest, SourceContent, SourceState};
use crate::cli::log_reader::{LineCounts, LogReader};
use crate::decision::{API_VERSION, ClusterSchemas, Parent, Phase, Request, Snapshot, Verdict, inspect_live, judge};
use crate::field::{Cursor, GoDuration, KeyPath, Pattern, PatternTree, Quantity};
use crate::git::Origin;
use crate::json::{Arena, Json, Reader};
use crate::object::{ObjectId, split_api_version};
use crate::policy::{Config, Policy, SourceSpec};
use crate::program::Runner;
use crate::render::{Folder, KnownObjects, RepositoryFiles, SpecContext, plan_spec};
use crate::server::LoggedWrite;
use crate::yaml::{Document, read_documents};

/// Enforce mode, with the example repository and the Gadget CRD in git.
static SNAPSHOT: LazyLock<Snapshot> = LazyLock::new(|| {
    let files = [
        include_str!("../examples/repo/apps/web.yaml"),
        include_str!("../examples/repo/crds/project.yaml"),
        include_str!("../examples/repo/projects/team.yaml"),
        include_str!("../tests/fixtures/gadget-crd.yaml"),
    ];
    let documents = files.iter().flat_map(|text| read_documents(text.as_bytes()).unwrap());
    let policy = Arc::new(Policy::new(Config::parse(b"mode: enforce").unwrap()));
    Snapshot::new(policy, vec![source(documents)], ClusterSchemas::default(), None)
});

fn source(documents: impl IntoIterator<Item = Document>) -> SourceState {
    let manifests = documents.into_iter().filter_map(|document| Manifest::new(document, "a.yaml".into()).ok()?);
    let content = SourceContent { manifests: manifests.map(Arc::new).collect(), ..SourceContent::default() };
    let reached = Some(SystemTime::now());
    SourceState { namespace: "shop".into(), content: Some(Arc::new(content)), reached, ..SourceState::default() }
}

/// Quantities and durations.
pub fn measures(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Some(rounded) = Quantity::parse(&text).map(|quantity| quantity.rounded_up(-3)) {
        assert_eq!(rounded.rounded_up(-3), rounded);
    }
    if let Some(duration) = GoDuration::parse(&text) {
        assert_eq!(GoDuration::parse(&duration.to_string()), Some(duration));
    }
}

pub fn patterns(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).into_owned();
    for pattern in text.parse().into_iter().chain(Pattern::from_json_pointer(&text)) {
        let tree = PatternTree::from_iter([(&pattern, ())]);
        Cursor::from_iter([&tree]).field("spec").entry(0, &[&json!({"name": text})]).field(&text);
    }
    if let Ok(key) = KeyPath::try_from(text) {
        assert_eq!(KeyPath::try_from(key.to_string()), Ok(key));
    }
}

/// Manifests and configuration files.
pub fn yaml(bytes: &[u8]) {
    drop(Config::parse(bytes));
    for document in read_documents(bytes).unwrap_or_default() {
        let value = document.value.clone();
        Manifest::new(document, "a.yaml".into())
            .into_iter()
            .flatten()
            .for_each(|stored| assert_eq!(stored.value(), value));
    }
}

/// A file that `adopt` edits.
pub fn editor(bytes: &[u8]) {
    crate::adopt::fuzz_editor(bytes);
}

/// ApplicationSets and other specs, in a checkout of the example repository. Planning ends, and always gives the same.
pub fn templates(bytes: &[u8]) {
    let top = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/repo")).canonicalize().unwrap();
    let folder = Folder::confined(&top, Path::new("apps")).unwrap();
    let repository = RepositoryFiles { top, origin: Origin::new("https://git.example/ops", None, &[]) };
    let spec: SourceSpec = serde_json::from_value(json!({"path": "apps", "follow": true, "timeout": "2s"})).unwrap();
    let content = source(read_documents(bytes).unwrap_or_default()).content.unwrap();
    let (mut objects, runner) = (KnownObjects::default(), Runner::new(spec.timeout()));
    objects.update(&content.manifests, "argocd");
    let plan = || {
        let context = SpecContext::new(&folder, Some(&repository), &spec, &objects, &runner);
        let units = content.manifests.iter().flat_map(|one| plan_spec(&one.id_within("argocd"), one, &context));
        let planned: Vec<_> = units.map(|unit| (unit.name, unit.recipe.err())).collect();
        (!context.deadline.has_passed()).then_some(planned)
    };
    if let Some((first, second)) = plan().zip(plan()) {
        assert_eq!(first, second);
    }
}

/// A log, or a log store's export of one. A whole line after it must be read, whatever came before.
pub fn log(bytes: &[u8]) {
    let read = |bytes: &[u8]| {
        let (mut reader, mut writes) = (LogReader::new(bytes), Vec::new());
        while let Some(more) = reader.next_writes(&mut LineCounts::default()).unwrap() {
            writes.extend(more);
        }
        writes
    };
    for write in read(bytes) {
        assert_eq!(read(&serde_json::to_vec(&write).unwrap()), [write]);
    }
    let last = LoggedWrite { user: "last".into(), ..LoggedWrite::default() };
    let joined = [b"\n", bytes, b"\n", &serde_json::to_vec(&last).unwrap()].concat();
    assert_eq!(read(&joined).pop(), Some(last));
}

/// The body of a request to either webhook.
pub fn review(bytes: &[u8]) {
    // Past a depth of 120 the two readers differ on purpose.
    if let Ok(text) = str::from_utf8(bytes)
        && text.matches(['{', '[']).count() < 120
        && let Ok(plain) = serde_json::from_str::<Value>(text)
    {
        let arena = Arena::new();
        assert_eq!(Json::parse(text, &arena), Some(Json::from(&plain)));
        assert_eq!(Reader::new(text, &arena).skip(), Some(text.trim()));
    }
    for phase in [Phase::Mutate, Phase::Validate] {
        decide(&SNAPSHOT, bytes, phase);
    }
}

fn decide(snapshot: &Snapshot, review: &[u8], phase: Phase) -> Option<Verdict> {
    let verdict = judge(snapshot, &Request::from_review(review, &Arena::new()).ok()?, phase, Parent::NotFetched);
    assert!(verdict.allowed || phase == Phase::Validate);
    assert!(!verdict.warnings.iter().chain([&verdict.denial()]).any(|text| text.contains(char::is_control)));
    Some(verdict)
}

/// Three YAML documents: an object as declared, as stored and as written, with their `managedFields`.
pub fn write(bytes: &[u8]) {
    let Ok([declared, stored, written]) = <[_; 3]>::try_from(read_documents(bytes).unwrap_or_default()) else { return };
    let snapshot = SNAPSHOT.with_sources([SNAPSHOT.sources(), &[source([declared.clone()])]].concat());
    let id = snapshot.scoped(ObjectId::of(&declared.value), "shop");
    let version = split_api_version(declared.value["apiVersion"].as_str().unwrap_or_default()).1;
    let update = |object: &Value, phase| {
        let request = json!({
            "uid": "1", "operation": "UPDATE", "kind": {"group": id.group, "version": version, "kind": id.kind},
            "namespace": id.namespace, "name": id.name, "oldObject": stored.value, "object": object,
        });
        let review = json!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "request": request});
        decide(&snapshot, review.to_string().as_bytes(), phase)
    };

    let findings = |object: &Value| update(object, Phase::Validate).map(|verdict| verdict.findings).unwrap_or_default();
    // Older drift is no finding. An update that changes nothing at all would not be compared, so it gets a finalizer.
    let mut with_finalizer = stored.value.clone();
    if let Some(metadata) = with_finalizer.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.insert("finalizers".into(), json!(["lab.example/hold"]));
    }
    assert!(findings(&with_finalizer).is_empty());
    // What git declares lacks only the stamps and the record of a tool.
    let is_declared = !snapshot.declarations(&id).is_empty();
    assert!(!is_declared || findings(&declared.value).iter().all(|finding| finding.is_by_record));
    drop(findings(&written.value));
    drop(inspect_live(&snapshot, &id, version, &written.value.to_string()));

    if let Some(verdict) = update(&written.value, Phase::Mutate).filter(|verdict| !verdict.findings.is_empty()) {
        let mut patched = written.value.clone();
        json_patch::patch(&mut patched, &verdict.patch.unwrap()).unwrap();
        assert_eq!(update(&patched, Phase::Mutate).unwrap().patch, None);
    }
}

/// The seeds include every input that once broke a target.
#[test]
fn every_seed_passes() {
    let targets = [
        ("measures", measures as fn(&[u8])),
        ("patterns", patterns),
        ("yaml", yaml),
        ("editor", editor),
        ("templates", templates),
        ("log", log),
        ("review", review),
        ("write", write),
    ];
    for (name, target) in targets {
        let seeds = std::fs::read_dir(format!("{}/tests/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert_ne!(seeds.map(|seed| target(&std::fs::read(seed.unwrap().path()).unwrap())).count(), 0);
    }
}
