use super::*;

#[test]
fn a_value_is_respelled_only_if_its_type_makes_it_equal() {
    let dated = "add /spec/notAfter '2026-01-01T01:00:00+01:00'";
    Scene::new("rules: [{quantities: [spec.free.quota], durations: [spec.free.wait]}]", &[]).assert_updates(
        GADGET,
        &[
            ("", "set /spec/disk 1Gi", "fix respelled spec.disk"),
            ("", "set /spec/free/resources/limits/cpu 1", "fix respelled spec.free.resources.limits.cpu"),
            (
                "",
                "set /spec/backends/0/memory 1Gi; move /spec/backends/0 1",
                "fix respelled spec.backends[name=one].memory",
            ),
            ("", "set /spec/renewEvery 720h0m0s", "fix respelled spec.renewEvery"),
            (dated, "set /spec/notAfter '2026-01-01T00:00:00Z'", "fix respelled spec.notAfter"),
            ("add /spec/free/quota 2000m", "set /spec/free/quota '2'", "fix respelled spec.free.quota"),
            ("add /spec/free/wait 60m", "set /spec/free/wait 1h", "fix respelled spec.free.wait"),
            ("", "set /spec/version '1.1'; set /spec/disk 1G; set /spec/renewEvery 43200m", ""),
            ("add /metadata/annotations {wait: 60s}", "set /metadata/annotations/wait 1m0s", ""),
        ],
    );
}

#[test]
fn gits_spelling_wins_over_the_stored_one() {
    let (scene, stored) = (Scene::new("", &[GADGET]), edited(&yaml(GADGET), "set /spec/disk 1Gi"));
    assert_eq!(scene.mutated(Some(&stored), &edited(&stored, "set /spec/disk 1048576Ki")), yaml(GADGET));
    assert_eq!(scene.mutated(Some(&stored), &yaml(GADGET)), yaml(GADGET));
    assert_eq!(scene.mutated(Some(&stored), &stored), stored);
}

#[test]
fn keys_are_escaped_in_the_patch() {
    let stored = edited(&yaml(GADGET), "add /spec/free/resources/limits/a~1b~0c 1000m");
    assert_eq!(
        Scene::new("", &[]).mutated(Some(&stored), &edited(&stored, "set /spec/free/resources/limits/a~1b~0c 1")),
        stored
    );
}

#[test]
fn audit_mode_returns_no_patch() {
    let (stored, scene) = (yaml(GADGET), Scene::new("mode: audit", &[GADGET]));
    let written = edited(&stored, "set /spec/disk 1Gi; add /spec/zones/- a");
    assert_eq!(scene.mutated(Some(&stored), &written), written);
    assert_eq!(scene.validate(Some(&stored), &written).warnings.len(), 2);
}
