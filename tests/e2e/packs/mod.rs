//! The packs for tools and products, each against the writes that its tool makes, in enforce mode.

mod commands;
mod controllers;
mod lists;
mod rancher;

use serde_json::{Value, json};

use crate::lab::{ALICE, FLUX, Lab, Outcome};

/// Serves a namespaced kind whose plural is its name and an `s`, with no schema unless `spec` gives one.
fn serve_kind(lab: &Lab, api_version: &str, kind: &str, spec: Option<Value>) {
    let (group, version) = api_version.split_once('/').unwrap();
    let plural = format!("{}s", kind.to_lowercase());
    let schema = match spec {
        Some(spec) => json!({"type": "object", "properties": {"spec": spec}}),
        None => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    };
    let name = format!("{plural}.{group}");
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    });
    lab.apply(FLUX, &definition.to_string()).assert_success();
    lab.kubectl(FLUX, &["wait", "--for=condition=established", "crd", &name]).assert_success();
}

/// Declares and applies an object named `a` of a kind that has no schema.
fn declare_custom(lab: &Lab, api_version: &str, kind: &str, spec: Value) {
    serve_kind(lab, api_version, kind, None);
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
    lab.declare(&format!("{kind}.json"), &object.to_string());
}

fn merge(lab: &Lab, object: &str, patch: Value) -> Outcome {
    lab.kubectl(ALICE, &["patch", object, "--type=merge", "--patch", &patch.to_string()])
}

fn add(lab: &Lab, object: &str, path: &str, value: Value) -> Outcome {
    let patch = json!([{"op": "add", "path": path, "value": value}]).to_string();
    lab.kubectl(ALICE, &["patch", object, "--type=json", "--patch", &patch])
}

fn stored(lab: &Lab, object: &str, pointer: &str) -> Value {
    lab.kubectl(ALICE, &["get", object, "-ojson"]).json().pointer(pointer).cloned().unwrap_or_default()
}

const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: 'web:1'}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
";
