use super::*;
use crate::lab::ALICE;

const AWKWARD: &str = r#"
apiVersion: lab.example/v1
kind: Unknown
metadata: {name: awkward}
spec:
  words: [yes, No, on, OFF, y, n, tRue, ~, Null, "", =, 2024-01-01, 2001-12-14t21:59:43Z, 1:30, <<]
  numbers: [0644, 0o644, 0x1F, -0x1F, 0b101, 08, 1_000, +1, 1e3, 1.0, .5, -.5, 1., 1e-3, 9007199254740993, 1.2.3, 0x, _1, 1e, -]
  tags: [!!str 1, !!int "2", !!float 3, !!binary aGk=, !custom 4]
  keys: {80: a, on: b, 0x10: c, 1.5: d, same: 1, same: 2}
  base: &base {a: 1, b: 1}
  other: &other {b: 2, c: 2}
  before: {a: 0, <<: *base}
  after: {<<: [*base, *other], c: 3}
  liberties: [-, "it\'s"]# note
  folded: >-
    one
    two

    three
  escapes: "\x41\u00e9\t\N"
  last: |
    no line break at the end"#;

#[test]
fn files_are_read_as_kubectl_reads_them() {
    let lab = Lab::without_cluster();
    let file = lab.repo.write("awkward.yaml", AWKWARD);
    let by_kubectl = |file: &std::path::Path| {
        lab.kubectl(ALICE, &["label", "--local", "-f", file.to_str().unwrap(), "a=b", "-ojson"]).assert_success().json()
    };
    // What it prints must mean the same to kubectl, too.
    let printed = lab.driftgate(&["check", "--path", repo_path(&lab), "-oyaml", file.to_str().unwrap()]);
    assert_eq!(by_kubectl(&lab.write("printed.yaml", &printed.assert_success().stdout)), by_kubectl(&file));
}
