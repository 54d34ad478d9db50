use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::host::Host;
use super::*;
use crate::lab::{ALICE, OPERATOR};

#[test]
fn a_push_is_seen_before_a_denial_and_only_denials_fetch() {
    let lab = Lab::with_cluster();
    let host = Host::start(&lab, "token");
    lab.declare("settings.yaml", &config_map("settings", "v0"));
    let config = config(&lab, host.source(&lab, "1h"));
    let _gate = lab.serve().enforce().without_source().config(&config).start_registered();
    let api = lab.api(ALICE);
    let write = |value: &str| api.merge(SETTINGS, &set_value(value)).outcome();

    for value in ["v1", "v2", "v3"] {
        write(value).assert_denied(&["data.value"]);
        push(&lab, &[("settings.yaml", &config_map("settings", value))]);
        write(value).assert_allowed();
    }

    let fetches = host.state().fetches;
    api.merge(SETTINGS, &json!({"metadata": {"finalizers": ["example.com/hold"]}})).outcome().assert_allowed();
    assert_eq!(host.state().fetches, fetches);

    let (operator, denials) = (lab.api(OPERATOR), 300);
    for _ in 0..denials {
        operator.merge(SETTINGS, &set_value("looping")).outcome().assert_denied(&[]);
    }
    assert!(host.state().fetches - fetches < denials / 3);
    push(&lab, &[("settings.yaml", &config_map("settings", "v4"))]);
    write("v4").assert_allowed();
}

#[test]
fn a_newer_commit_that_is_still_rendering_turns_a_denial_into_a_warning() {
    let lab = Lab::with_cluster();
    lab.declare("settings.yaml", &config_map("settings", "old"));
    push(&lab, &[("kustomization.yaml", "resources: [settings.yaml]")]);
    let found = lab.shell(ALICE, "command -v kustomize; echo \"$PATH\"");
    let (kustomize, path) = found.stdout.trim().split_once('\n').unwrap();
    let hold = lab.dir().join("hold");
    let script =
        format!("#!/bin/sh\nwhile [ -e '{}' ]; do sleep 0.1; done\nexec '{kustomize}' \"$@\"\n", hold.display());
    fs::set_permissions(lab.write("slow/kustomize", script), Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}/slow:{path}", lab.dir().display());
    let gate = lab.serve().enforce().flag("--interval", "1h").env("PATH", path).start_registered();

    lab.write("hold", "");
    let commit = push(&lab, &[("settings.yaml", &config_map("settings", "new"))]);
    lab.api(ALICE).merge(SETTINGS, &set_value("new")).outcome().assert_warned(&["data.value", "render"]);

    fs::remove_file(hold).unwrap();
    gate.wait_for_commit(&commit);
    lab.api(ALICE).merge(SETTINGS, &set_value("old")).outcome().assert_denied(&["data.value"]);
}
