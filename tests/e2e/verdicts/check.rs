use super::*;
use crate::lab::ALICE;

#[test]
fn check_and_the_webhook_agree() {
    let lab = synced(Lab::with_cluster());
    lab.shell(ALICE, "kubectl set env deploy/web OLDER=1").assert_success();
    let gate = lab.serve().enforce().start_registered();
    let kubeconfig = lab.cluster().kubeconfig(ALICE);

    for (manifest, from, to, count) in [
        (WEB, "cpu: 1000m", "cpu: 1", 0),
        (WEB, "env: [", "env: [{name: OLDER, value: '1'}, ", 0),
        (WEB, "env: [", "env: [{name: OLDER, value: '2'}, ", 1),
        (WEB, "hostNetwork: false", "hostPID: true", 1),
        (WEB, "replicas: 2", "paused: true", 2),
        (WEB, "-v, -v, --port, '80'", "--port, '80', -v", 2),
        (WEB, "tolerations: [", "tolerations: [{key: zone, operator: Equal, value: east}, ", 1),
        (GADGET, "disk: 1024Mi", "disk: 1Gi", 1),
        (GADGET, "{name: two, weight: 5}", "{name: two}", 1),
        (GADGET, "size: 3", "size: 3\n  retries: 3\n  paused: false", 1),
    ] {
        let file = lab.write("write.yaml", manifest.replace(from, to));
        let file = file.to_str().unwrap();
        let checked = lab.driftgate(&[
            "check",
            "--path",
            repo_path(&lab),
            "--kubeconfig",
            kubeconfig.to_str().unwrap(),
            "-ojson",
            file,
        ]);

        let earlier = gate.log_entries().len();
        let written = lab.kubectl(ALICE, &["replace", "--dry-run=server", "-f", file]);
        let logged = gate.log_entries().split_off(earlier).into_iter().filter(|entry| entry["findings"].is_array());
        assert_eq!(findings(&checked.json()), logged.flat_map(|entry| findings(&entry)).collect::<Vec<_>>(), "{to}");
        assert_eq!((findings(&checked.json()).len(), checked.code), (count, Some(i32::from(count > 0))), "{to}");
        assert_eq!(checked.stdout.contains(r#""action": "deny""#), written.denied(), "{to}");
    }
}
