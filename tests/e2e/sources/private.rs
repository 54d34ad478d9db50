use std::fs::{self, Permissions};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use super::host::{Host, USER};
use super::*;
use crate::lab::{ALICE, Authority, Process, free_port, program};

#[test]
fn a_token_is_read_again_when_it_rotates_and_is_never_shown() {
    let lab = Lab::without_cluster();
    let host = Host::start(&lab, "first-token");
    let trace = lab.dir().join("git-trace");
    let config = config(&lab, host.source(&lab, "200ms"));
    let first = push(&lab, &[("a.yaml", &config_map("a", "x"))]);
    let gate = lab.serve().without_source().config(&config).env("GIT_TRACE2", &trace).start();
    gate.wait_for_commit(&first);

    host.state().token = "second-token".into();
    gate.wait_for_log("Authentication failed");
    let second = lab.repo.commit();
    lab.write("token", "second-token");
    gate.wait_for_commit(&second);

    let arguments = fs::read_to_string(trace).unwrap();
    assert!(arguments.contains("remote-https"));
    for shown in [arguments, gate.log(), gate.get("/metrics").1] {
        assert!(!shown.contains("first-token") && !shown.contains("second-token"), "{shown}");
    }
}

#[test]
fn https_needs_the_right_authority_and_a_token() {
    let lab = Lab::without_cluster();
    let host = Host::start(&lab, "s3cret");
    let stranger = Authority::new(lab.dir(), "stranger");
    for (key, value, cause) in [
        ("caFile", json!(stranger.file), "certificate"),
        ("tokenFile", json!(null), "could not read Username"),
        ("tokenFile", json!("typo"), "cannot read typo"),
    ] {
        let mut source = host.source(&lab, "1h");
        source["credentials"][key] = value;
        assert_eq!(sources(&lab, source, &[]).assert_says(&[cause]).code, Some(2));
    }
}

#[test]
fn a_token_in_the_address_works_and_is_never_shown() {
    let lab = Lab::without_cluster();
    let host = Host::start(&lab, "s3cret/+");
    push(&lab, &[("a.yaml", &config_map("a", "x"))]);
    lab.repo.git(&["update-server-info"]);
    lab.shell(ALICE, "cp -r repo/.git static.git").assert_success();
    let address = host.url.replace("://", &format!("://{USER}:s3cret%2F+@"));
    for (path, says) in [("repo", "1 object"), ("static.git", "1 object"), ("typo", "not found")] {
        let source = json!({"repo": format!("{address}/{path}"), "credentials": {"caFile": lab.authority.file}});
        sources(&lab, source, &[]).assert_says(&[says]).assert_hides(&["s3cret"]);
    }
}

/// Accepts the key in the lab's file `authorized_keys`, for the user who runs the test.
fn start_sshd(lab: &Lab) -> (Process, String) {
    let port = free_port();
    let setup = format!(
        r#"for key in host first second; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        cp first.pub authorized_keys
        echo "[127.0.0.1]:{port} $(cat host.pub)" > known_hosts
        echo "[127.0.0.1]:{port} $(cat first.pub)" > wrong_hosts
        command -v sshd; id -un"#
    );
    let found = lab.shell(ALICE, &setup);
    let (sshd, user) = found.assert_success().stdout.trim().split_once('\n').unwrap();
    let dir = lab.dir().display();
    let settings = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {dir}/host\nAuthorizedKeysFile {dir}/authorized_keys\n\
         PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
         DisableForwarding yes\nForceCommand git upload-pack {dir}/repo\n"
    );
    let mut command = program(sshd);
    command.args(["-D", "-e", "-f"]).arg(lab.write("sshd_config", settings));
    let mut process = Process::spawn(&mut command, &lab.dir().join("sshd.log"));
    process.wait_until("sshd", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (process, format!("ssh://{user}@127.0.0.1:{port}/repo"))
}

#[test]
fn an_ssh_key_is_read_again_when_it_rotates_and_the_host_must_be_known() {
    let lab = Lab::without_cluster();
    let (_sshd, address) = start_sshd(&lab);
    let source = |hosts| json!({"repo": address, "interval": "1s", "credentials": {"sshKeyFile": "key", "knownHostsFile": hosts}});
    // As a Secret is often mounted: readable by all, and with no newline at the end.
    let mount = |key: &str| {
        let file = lab.write("key", fs::read_to_string(lab.dir().join(key)).unwrap().trim());
        fs::set_permissions(file, Permissions::from_mode(0o644)).unwrap();
    };
    mount("first");
    sources(&lab, source("wrong_hosts"), &[]).assert_says(&["Host key verification failed"]);

    let first = push(&lab, &[("a.yaml", &config_map("a", "x"))]);
    let gate = lab.serve().without_source().config(&config(&lab, source("known_hosts"))).start();
    gate.wait_for_commit(&first);

    lab.shell(ALICE, "cp second.pub authorized_keys").assert_success();
    gate.wait_for_log("Permission denied");
    let second = lab.repo.commit();
    mount("second");
    gate.wait_for_commit(&second);
}
