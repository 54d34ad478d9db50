//! The Deployments in git, and the reviews of updates to them.

use serde_json::{Value, json};

use crate::lab::{KCM, Lab};

const MANIFEST: &str = include_str!("deployment.yaml");
pub const IMAGE: &str = "/spec/template/spec/containers/0/image";
pub const DECLARED_IMAGE: &str = "registry.example/shop/app:1.4.0";
pub const DRIFTED_IMAGE: &str = "registry.example/shop/app:1.5.0";
/// Reviews go round this many objects, spread over all that are declared.
const REVIEWED_OBJECTS: usize = 250;

pub fn manifest(number: usize) -> String {
    MANIFEST.replace("NAME", &format!("web-{number}"))
}

pub fn file(number: usize) -> String {
    format!("team-{}/web-{number}.yaml", number / 100)
}

/// Commits one file for each Deployment.
pub fn declare(lab: &Lab, count: usize) {
    (0..count).for_each(|number| drop(lab.repo.write(&file(number), manifest(number))));
    lab.repo.commit();
}

/// `web-0` as a real API server stores it, with `managedFields` and a status.
pub struct Workload(Value);

impl Workload {
    pub fn recorded() -> Self {
        let lab = Lab::with_cluster();
        lab.declare("web.yaml", &manifest(0));
        let condition = |kind: &str| json!({"type": kind, "status": "True", "reason": "NewReplicaSetAvailable", "message": "It has successfully progressed."});
        let status = json!({
            "metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}},
            "status": {"observedGeneration": 1, "replicas": 3, "readyReplicas": 3, "conditions": [condition("Available"), condition("Progressing")]},
        });
        let url = "/apis/apps/v1/namespaces/default/deployments/web-0/status?fieldManager=kube-controller-manager";
        let stored = lab.api(KCM).merge(url, &status);
        stored.outcome().assert_success();
        Self(stored.body)
    }

    /// Updates that change the image.
    pub fn reviews(&self, declared: usize, from: &str, to: &str) -> Vec<String> {
        let review = review(&self.with(IMAGE, from.into()), &self.with(IMAGE, to.into()));
        (0..REVIEWED_OBJECTS)
            .map(|turn| review.replace("web-0", &format!("web-{}", turn * declared / REVIEWED_OBJECTS)))
            .collect()
    }

    pub fn with(&self, pointer: &str, value: Value) -> Value {
        let mut object = self.0.clone();
        *object.pointer_mut(pointer).unwrap() = value;
        object
    }
}

pub fn review(stored: &Value, written: &Value) -> String {
    let kind = json!({"group": "apps", "version": "v1", "kind": "Deployment"});
    let resource = json!({"group": "apps", "version": "v1", "resource": "deployments"});
    let request = json!({
        "uid": "705ab4f5-6393-11e8-b7cc-42010a800002",
        "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        "name": written["metadata"]["name"], "namespace": "default", "operation": "UPDATE", "dryRun": false,
        "userInfo": {"username": "alice", "groups": ["developers", "system:authenticated"]},
        "options": {"kind": "UpdateOptions", "apiVersion": "meta.k8s.io/v1", "fieldManager": "kubectl-edit"},
        "object": written, "oldObject": stored,
    });
    json!({"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request}).to_string()
}
