//! `driftgate register`. What the API server makes of its output is in the end-to-end tests.

use crate::lab::Lab;

#[test]
fn the_defaults_are_safe() {
    let lab = Lab::without_cluster();
    let printed = lab.driftgate(&["register", "--url=https://gate.example/", "--ca-file=lab-ca.crt"]);
    printed.assert_success().assert_says(&["https://gate.example/mutate", "https://gate.example/validate"]);
    for setting in ["failurePolicy: Ignore", "timeoutSeconds: 5", "sideEffects: NoneOnDryRun", "caBundle:"] {
        assert_eq!(printed.stdout.matches(setting).count(), 2, "{setting}");
    }
}

#[test]
fn bad_input_is_named() {
    let lab = Lab::without_cluster();
    lab.write("empty.pem", "");
    for (args, cause) in [
        ("", "--url"),
        ("--url=http://gate.example", "https://"),
        ("--url=https://gate.example?a=b", "query"),
        ("--service=driftgate", "a namespace, a name"),
        ("--service=a/b --url=https://gate.example", "cannot be used with"),
        ("--service=a/b --namespace-label=trial", "KEY=VALUE"),
        ("--service=a/b --ca-file=absent.pem", "cannot read absent.pem"),
        ("--service=a/b --ca-file=empty.pem", "no PEM certificate"),
        ("--service=a/b --ca-file=lab.key", "private key"),
    ] {
        let args: Vec<_> = std::iter::once("register").chain(args.split_whitespace()).collect();
        let outcome = lab.driftgate(&args);
        assert_eq!((outcome.code, outcome.assert_says(&[cause]).stdout.as_str()), (Some(2), ""));
    }
}
