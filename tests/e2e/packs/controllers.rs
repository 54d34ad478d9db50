//! Controllers that write to declared objects are excused for their own fields and no others.

use serde_json::{Value, json};

use super::{WEB, declare_custom, merge};
use crate::lab::{ALICE, Lab, Outcome};

const CONVERTED: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.lab.example}
spec:
  group: lab.example
  scope: Cluster
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: none}}}
";

fn merge_as(lab: &Lab, account: &str, manager: &str, object: &str, patch: &Value) -> Outcome {
    let (user, manager) = (format!("--as=system:serviceaccount:{account}"), format!("--field-manager={manager}"));
    let patch = patch.to_string();
    lab.kubectl(ALICE, &["patch", object, "--type=merge", "-p", &patch, &user, "--as-group=system:masters", &manager])
}

#[test]
fn a_controller_may_write_its_own_fields() {
    let lab = Lab::with_cluster();
    lab.declare("web.yaml", WEB);
    lab.declare("things.yaml", CONVERTED);
    lab.declare("secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret}, type: Opaque}");
    lab.declare("merged.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: merged}, type: Opaque}");
    let ingress =
        "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {rules: [{host: a.example}]}}";
    lab.declare("ingress.yaml", ingress);
    declare_custom(&lab, "argoproj.io/v1alpha1", "AppProject", json!({"roles": [{"name": "ci"}]}));
    declare_custom(&lab, "fleet.cattle.io/v1alpha1", "GitRepo", json!({"branch": "main"}));
    declare_custom(&lab, "lib.projectsveltos.io/v1beta1", "SveltosCluster", json!({"kubeconfigKeyName": "first"}));
    let _gate = lab.serve().enforce().start_registered();

    let bundle = lab.shell(ALICE, &format!("base64 -w0 {}", lab.authority.file.display())).stdout;
    let backend = json!({"service": {"name": "solver", "port": {"number": 8089}}});
    let challenge = json!({"path": "/.well-known/acme-challenge/a", "pathType": "Exact", "backend": backend});
    for (account, manager, object, patch) in [
        (
            "cert-manager:cert-manager",
            "cert-manager-challenges",
            "ingress/web",
            json!({"spec": {"rules": [{"host": "a.example"}, {"host": "b.example", "http": {"paths": [challenge]}}]}}),
        ),
        (
            "external-secrets:external-secrets",
            "externalsecrets.external-secrets.io/a",
            "secret/merged",
            json!({"metadata": {"labels": {"reconcile.external-secrets.io/managed": "true"}}, "stringData": {"a": "b"}}),
        ),
        (
            "argocd:argocd-server",
            "argocd-server",
            "appproject/a",
            json!({"spec": {"roles": [{"name": "ci", "jwtTokens": [{"iat": 1}]}]}}),
        ),
        ("cattle-fleet-system:gitjob", "fleetcontroller", "gitrepo/a", json!({"spec": {"pollingInterval": "1h0m0s"}})),
        ("projectsveltos:sc-manager", "manager", "sveltoscluster/a", json!({"spec": {"kubeconfigKeyName": "renewed"}})),
        (
            "cert-manager:cert-manager-cainjector",
            "cert-manager-cainjector",
            "crd/things.lab.example",
            json!({"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}}}),
        ),
        ("keda:keda-operator", "keda", "deployment/web", json!({"spec": {"replicas": 0}})),
        (
            "argo-rollouts:argo-rollouts",
            "rollouts-controller",
            "service/web",
            json!({"spec": {"selector": {"rollouts-pod-template-hash": "abc"}}}),
        ),
        ("argocd:argocd-server", "argocd-server", "secret/argocd-secret", json!({"stringData": {"a": "b"}})),
    ] {
        merge(&lab, object, patch.clone()).assert_denied(&[]);
        merge_as(&lab, "other:account", manager, object, &patch).assert_denied(&[]);
        merge_as(&lab, account, manager, object, &patch).assert_allowed();
        merge_as(&lab, account, manager, object, &json!({"metadata": {"labels": {"a": "b"}}})).assert_denied(&[]);
    }
    lab.driftgate(&["scan", "--path=repo"]).assert_success();
}

#[test]
fn every_controller_that_the_api_server_has_a_role_for_is_control_plane() {
    let lab = Lab::with_cluster();
    lab.declare("web.yaml", WEB);
    let _gate = lab.serve().enforce().start_registered();

    let bindings = lab.kubectl(ALICE, &["get", "clusterrolebindings", "-ojson"]).json();
    let bindings = bindings["items"].as_array().unwrap().iter();
    let names = bindings.filter_map(|binding| binding["metadata"]["name"].as_str()?.strip_prefix("system:controller:"));
    let names: Vec<_> = names.collect();
    assert!(names.contains(&"deployment-controller"));
    let label = |name: &str| {
        let patch = json!({"metadata": {"labels": {"by": name}}});
        merge_as(&lab, &format!("kube-system:{name}"), "a", "service/web", &patch)
    };
    for name in names {
        assert!(label(name).succeeded(), "{name} is judged");
    }
    label("default").assert_denied(&["labels.by"]);
}
