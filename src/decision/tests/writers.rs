use super::*;

const FLUX: &str = "system:serviceaccount:flux-system:kustomize-controller";

#[test]
fn trust_goes_by_user_info() {
    let config = "{appliers: ['system:serviceaccount:ci:*'], breakGlass: {groups: [sre]}, rules: [{mode: enforce}]}";
    for (user, groups, expected) in [
        ("system:serviceaccount:kube-system:horizontal-pod-autoscaler", &[][..], ""),
        ("system:node:one", &["system:nodes"], ""),
        (FLUX, &[], "log changed spec.replicas"),
        ("system:serviceaccount:ci:deployer", &[], "log changed spec.replicas"),
        ("bob", &["driftgate:break-glass"], "warn changed spec.replicas"),
        ("bob", &["sre"], "warn changed spec.replicas"),
        ("admin", &["system:masters"], "deny changed spec.replicas"),
        ("system:serviceaccount:kube-system:dashboard", &[], "deny changed spec.replicas"),
    ] {
        Scene::new(config, &[WEB]).by(user, groups).assert_updates(WEB, &[("", "set /spec/replicas 5", expected)]);
    }
}

#[test]
fn an_applier_is_patched_only_for_repeats_beyond_git() {
    let (stored, written) = (yaml(GADGET), edited(&yaml(GADGET), "set /spec/disk 1Gi; add /spec/zones/- a"));
    let declared = Scene::new("", &[GADGET]).by(FLUX, &[]);
    assert_eq!(declared.mutated(Some(&stored), &written), edited(&stored, "set /spec/disk 1Gi"));
    assert_eq!(Scene::new("", &[]).by(FLUX, &[]).mutated(Some(&stored), &written), written);
    assert!(
        Scene::new("actions: {duplicate: deny}", &[GADGET]).by(FLUX, &[]).validate(Some(&stored), &written).allowed
    );
}

#[test]
fn audit_mode_says_what_enforce_would_do() {
    let scene = Scene::new("rules: [{match: {namespace: sh*}, mode: audit}]", &[WEB]);
    let verdict = scene.validate(None, &edited(&yaml(WEB), "set /spec/replicas 5"));
    assert!(verdict.allowed && verdict.would_deny());
    assert_eq!(verdict.warnings, ["driftgate: changed spec.replicas = 5, but 2 in 0.yaml:5 (3f2a1c0)"]);
    assert!(scene.delete(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})).allowed);
}

#[test]
fn its_own_namespace_is_never_judged() {
    let own = edited(&yaml(WEB), "add /metadata/namespace driftgate");
    assert_eq!(found(&Scene::new("", &[&own.to_string()]).delete(&own)), "");
}
