//! The objects of a folder, as kubectl reads them and independently of driftgate's reader.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use crate::lab::{ALICE, Api, Lab, Outcome};

/// Kinds that the registration leaves out, or that would have the API server call other servers.
const NOT_REVIEWED: [&str; 11] = [
    "APIService",
    "EndpointSlice",
    "Endpoints",
    "Event",
    "Lease",
    "MutatingWebhookConfiguration",
    "Node",
    "Pod",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// Copies the folder's manifests into the lab's repository, and gives the objects to measure in an
/// order in which they can be created.
pub fn declare(lab: &Lab, folder: &Path, skipped: &mut Vec<String>) -> Result<Vec<Value>, String> {
    let mut objects = Vec::new();
    let files = ignore::WalkBuilder::new(folder).git_ignore(false).sort_by_file_name(Ord::cmp).build();
    for (number, file) in files.enumerate() {
        let file = file.map_err(|error| error.to_string())?.into_path();
        if !file.extension().is_some_and(|extension| ["json", "yaml", "yml"].iter().any(|known| extension == *known)) {
            continue;
        }
        let Some(found) = read_file(lab, &file) else {
            skipped.push(format!("{}: kubectl does not read it as manifests", file.display()));
            continue;
        };
        let copy = format!("{number}-{}", file.file_name().unwrap().display());
        lab.repo.write(&copy, std::fs::read(&file).unwrap());
        objects.extend(found);
    }

    let mut times_declared = BTreeMap::new();
    for object in &objects {
        *times_declared.entry(identity(object)).or_insert(0) += 1;
    }
    objects.retain(|object| {
        let reason = if NOT_REVIEWED.iter().any(|kind| object["kind"] == *kind) {
            "its kind is not sent to the webhook"
        } else if !object["metadata"]["name"].is_string() {
            "it has no name"
        } else if times_declared[&identity(object)] > 1 {
            "it is declared more than once"
        } else if object["spec"]["conversion"]["webhook"]["clientConfig"]["url"].is_string() {
            "its conversion webhook is outside the scratch cluster"
        } else {
            return true;
        };
        skipped.push(format!("{}: {reason}", label(object)));
        false
    });
    objects.sort_by_key(|object| (object["kind"] != "Namespace", object["kind"] != "CustomResourceDefinition"));
    Ok(objects)
}

pub fn read_file(lab: &Lab, file: &Path) -> Option<Vec<Value>> {
    let mut command = lab.command(ALICE, "kubectl");
    command.args(["patch", "--local", "--type=merge", "--patch={}", "-ojson", "-f-"]);
    let outcome = Outcome::of(&mut command, &std::fs::read_to_string(file).ok()?);
    let objects = serde_json::Deserializer::from_str(&outcome.stdout).into_iter();
    objects.collect::<Result<_, _>>().ok().filter(|_| outcome.succeeded())
}

pub fn create_undeclared_namespaces(api: &Api, objects: &[Value]) {
    let mut namespaces: BTreeSet<_> = objects.iter().map(namespace).collect();
    for declared in objects.iter().filter(|object| object["kind"] == "Namespace") {
        namespaces.remove(declared["metadata"]["name"].as_str().unwrap());
    }
    for name in namespaces {
        api.create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
    }
}

/// The path to which the object is posted, if its kind is served.
pub fn collection(api: &Api, object: &Value) -> Option<String> {
    let version = object["apiVersion"].as_str()?;
    let root = format!("/{}/{version}", if version.contains('/') { "apis" } else { "api" });
    let discovery = api.get(&root).body;
    discovery["resources"].as_array()?.iter().find_map(|resource| {
        let plural = resource["name"].as_str().filter(|name| !name.contains('/'))?;
        (resource["kind"] == object["kind"]).then(|| match resource["namespaced"] == true {
            true => format!("{root}/namespaces/{}/{plural}", namespace(object)),
            false => format!("{root}/{plural}"),
        })
    })
}

pub fn label(object: &Value) -> String {
    let [kind, name] = [&object["kind"], &object["metadata"]["name"]].map(|text| text.as_str().unwrap_or_default());
    format!("{kind} {name}")
}

fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or("default")
}

fn identity(object: &Value) -> [String; 3] {
    let group = object["apiVersion"].as_str().and_then(|version| version.split_once('/'));
    [group.unwrap_or_default().0.to_owned(), namespace(object).to_owned(), label(object)]
}
