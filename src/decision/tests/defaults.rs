//! What the server fills in, allocates and drops.

use super::*;

const SERVICE: &str = "
apiVersion: v1
kind: Service
metadata: {name: a}
spec: {type: NodePort, ports: [{name: http, port: 80}]}";

/// The Gadget CRD with more fields in its spec, in a group of its own, and an object of it.
fn with_fields(fields: &str, spec: &str) -> [String; 2] {
    let crd = GADGET_CRD.replacen("size: {type: integer}", &fields.replace("; ", "\n                "), 1);
    let object = format!("{{apiVersion: lab.example/v1, kind: Gadget, metadata: {{name: a}}, spec: {spec}}}");
    [crd, object].map(|text| text.replace("lab.example", "other.example"))
}

#[test]
fn a_default_list_or_map_may_not_shrink() {
    let policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a}, spec: {egress: [{}]}}";
    let stored = "add /spec/policyTypes [Ingress, Egress]";
    Scene::new("", &[policy]).assert_updates(
        policy,
        &[
            (stored, "drop /spec/policyTypes/1", "deny removed spec.policyTypes[1]"),
            (stored, "move /spec/policyTypes/1 0", ""),
            ("add /spec/policyTypes [Ingress]", "add /metadata/finalizers [a/b]", ""),
        ],
    );

    let fields = "tags: {type: array, items: {type: string}, default: [a, b]}; \
        policy: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {deny: [all], audit: false}}";
    let [crd, gadget] = with_fields(fields, "{}");
    let cases = [
        ("", "add /spec/tags [a, b]; add /spec/policy {deny: [all]}", ""),
        ("", "add /spec/tags []", "deny removed spec.tags[0]; deny removed spec.tags[1]"),
        ("", "add /spec/policy {}", "deny removed spec.policy.deny[0]"),
    ];
    Scene::new("", &[&crd, &gadget]).assert_updates(&gadget, &cases);
    Scene::new("rules: [{allowAdded: [spec.tags]}]", &[&crd, &gadget])
        .assert_updates(&gadget, &[("", "add /spec/tags [c]", "")]);
}

#[test]
fn a_default_that_no_longer_holds_is_not_missed() {
    let recreate = "add /spec/strategy {type: Recreate}";
    Scene::new("", &[WEB]).assert_updates(WEB, &[("", recreate, "deny added spec.strategy.type")]);
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {metadata: {labels: {a: b}}}}}";
    let stamped = edited(&yaml(job), "add /metadata/labels {app.kubernetes.io/managed-by: Helm}");
    assert_eq!(found(&Scene::new("", &[job]).validate(None, &stamped)), "");
}

#[test]
fn a_null_entry_takes_the_default_of_entries() {
    let fields = "tags: {type: array, items: {type: string, default: z}}; \
        names: {type: object, additionalProperties: {type: string, default: z}}";
    let [crd, gadget] = with_fields(fields, "{tags: [a, null], names: {a: null}}");
    // A merge patch takes the key away instead.
    for names in ["{a: z}", "{}"] {
        let written = edited(&yaml(&gadget), &format!("set /spec {{tags: [a, z], names: {names}}}"));
        assert_eq!(found(&Scene::new("", &[&crd, &gadget]).validate(None, &written)), "", "{names}");
    }
}

#[test]
fn a_node_port_is_allocated_anew_only_with_a_restored_name() {
    let stored = "add /spec/ports/0/nodePort 30001";
    let renamed = format!("{stored}; set /spec/ports/0/name old");
    let other = "set /spec/ports/0/nodePort 30002";
    Scene::new("", &[SERVICE]).assert_updates(
        SERVICE,
        &[
            (&renamed, &format!("{other}; set /spec/ports/0/name http"), ""),
            (stored, other, "deny added spec.ports[port=80,protocol=TCP].nodePort"),
            (&renamed, other, "deny added spec.ports[port=80,protocol=TCP].nodePort"),
        ],
    );
}

#[test]
fn a_claim_gets_its_class_only_as_it_is_created() {
    let claim =
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce]}}";
    let (scene, class) = (Scene::new("", &[claim]), "add /spec/storageClassName gold");
    assert_eq!(found(&scene.validate(None, &edited(&yaml(claim), class))), "");
    scene.assert_updates(claim, &[("", class, "deny added spec.storageClassName")]);
}

#[test]
fn only_a_zero_that_a_go_client_could_add_or_drop_is_tolerated() {
    let template =
        "add /spec/free/template {spec: {hostIPC: false, securityContext: {runAsUser: 0}, nodeSelector: {a: b}}}";
    let declared = edited(&yaml(GADGET), &format!("{template}; drop /spec/disk")).to_string();
    let pod = "/spec/free/template/spec";
    Scene::new("", &[&declared]).by("system:serviceaccount:ops:operator", &[]).assert_updates(
        &declared,
        &[
            ("", "add /spec/disk '0'", "warn added spec.disk"),
            ("", "add /spec/free/resources/limits/pods '0'", "deny added spec.free.resources.limits.pods"),
            ("", &format!("add {pod}/nodeSelector/gpu ''"), "deny added spec.free.template.spec.nodeSelector.gpu"),
            ("", &format!("drop {pod}/hostIPC"), "warn removed spec.free.template.spec.hostIPC"),
            (
                "",
                &format!("drop {pod}/securityContext/runAsUser"),
                "deny removed spec.free.template.spec.securityContext.runAsUser",
            ),
            ("add /spec/free/mode strict", "set /spec/free/mode {}", "warn added spec.free.mode"),
        ],
    );

    let [crd, gadget] =
        with_fields("automated: {type: object, properties: {prune: {type: boolean}}}", "{automated: {}}");
    let scene = Scene::new("", &[&crd, &gadget]).by("system:serviceaccount:argocd:argocd-server", &[]);
    scene.assert_updates(&gadget, &[("", "drop /spec/automated", "deny removed spec.automated")]);
}

#[test]
fn a_false_that_the_server_drops_is_still_declared() {
    Scene::new("rules: [{allowAdded: [spec.template.spec]}]", &[WEB]).assert_updates(
        WEB,
        &[("", "set POD/hostNetwork true", "deny changed POD.hostNetwork"), ("", "add POD/hostPID true", "")],
    );
}

#[test]
fn a_version_with_no_schema_is_compared_as_written_on_both_sides() {
    assert_eq!(found(&Scene::new("", &[WEB]).validate(None, &edited(&yaml(WEB), "set /apiVersion apps/v1beta2"))), "");
}

#[test]
fn a_measure_from_above_yields_to_a_fields_own() {
    let declared = edited(&yaml(GADGET), "add /spec/notAfter '2030-01-01T00:00:00Z'").to_string();
    let respelled = ("", "set /spec/notAfter '2030-01-01T01:00:00+01:00'", "fix respelled spec.notAfter");
    Scene::new("rules: [{quantities: [spec]}]", &[&declared]).assert_updates(&declared, &[respelled]);
}

#[test]
fn a_measure_covers_what_is_below_its_path() {
    let declared = edited(&yaml(GADGET), "add /spec/free/quota {cpu: 1000m, note: {version: '1.10'}}").to_string();
    Scene::new("rules: [{quantities: [spec.free.quota], text: ['**.note']}]", &[&declared]).assert_updates(
        &declared,
        &[
            ("", "set /spec/free/quota/cpu '1'", "fix respelled spec.free.quota.cpu"),
            ("", "set /spec/free/quota/note/version '1.1'", "deny changed spec.free.quota.note.version"),
        ],
    );
}
