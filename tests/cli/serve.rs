//! The server by itself: certificates, limits and shutdown.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;

use crate::lab::{Authority, Gate, Identity, Lab, SETTINGS, drift_review, eventually};

fn lab_with_settings() -> Lab {
    let lab = Lab::without_cluster();
    lab.repo.write("settings.yaml", SETTINGS);
    lab.repo.commit();
    lab
}

fn answers(client: reqwest::blocking::ClientBuilder, gate: &Gate) -> bool {
    client.build().unwrap().get(gate.url() + "/healthz").send().is_ok()
}

/// What the server sends before it closes the connection.
fn read_until_closed(mut stream: impl Read) -> String {
    let mut received = Vec::new();
    if let Err(error) = stream.read_to_end(&mut received) {
        assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "the connection stayed open");
    }
    String::from_utf8_lossy(&received).into_owned()
}

fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream
}

/// Sends the head of a review, and leaves the body to the caller.
fn start_review(lab: &Lab, gate: &Gate, headers: &str) -> impl Read + Write + use<> {
    let mut stream = lab.authority.secure(connect(gate.port));
    write!(stream, "POST /validate HTTP/1.1\r\nhost: lab\r\nconnection: close\r\n{headers}\r\n\r\n").unwrap();
    stream.flush().unwrap();
    stream
}

#[test]
fn with_no_certificate_it_makes_a_local_one() {
    let lab = lab_with_settings();
    let gate = lab.serve().without(&["--tls-cert", "--tls-key"]).monitored().start();
    let ca = std::fs::read(lab.dir().join("certs/local/ca.crt")).unwrap();
    let client = reqwest::blocking::Client::builder().no_proxy();
    assert!(answers(client.tls_certs_only([reqwest::Certificate::from_pem(&ca).unwrap()]), &gate));
}

#[test]
fn a_mounted_certificate_is_reloaded_and_a_bad_one_is_not() {
    let lab = lab_with_settings();
    let gate = lab.serve().start();
    let other = Authority::new(lab.dir(), "other-ca");
    let Identity { cert, key } = other.issue("other");

    std::fs::rename(cert, &lab.identity.cert).unwrap();
    gate.wait_for_log("keeping the last good certificate");
    assert!(answers(lab.authority.client(), &gate));

    std::fs::rename(key, &lab.identity.key).unwrap();
    eventually("the new certificate", || answers(other.client(), &gate));
}

#[test]
fn a_client_certificate_can_be_required() {
    let lab = lab_with_settings();
    let clients = Authority::new(lab.dir(), "client-ca");
    let gate = lab.serve().flag("--client-ca", &clients.file).flag("--client-name", "api-server").monitored().start();
    let presenting = |Identity { cert, key }| {
        let pem = [std::fs::read(cert).unwrap(), std::fs::read(key).unwrap()].concat();
        lab.authority.client().identity(reqwest::Identity::from_pem(&pem).unwrap())
    };

    assert!(answers(presenting(clients.issue("api-server")), &gate));
    assert!(!answers(presenting(clients.issue("someone-else")), &gate));
    assert!(!answers(presenting(lab.authority.issue("api-server")), &gate));
    assert!(!answers(lab.authority.client(), &gate));
    assert_eq!(gate.get("/validate").0, 404, "the plain port takes no reviews");
}

#[test]
fn each_route_takes_only_its_own_methods() {
    let lab = lab_with_settings();
    let (gate, client) = (lab.serve().start(), lab.authority.client().build().unwrap());
    for (method, path, status, allowed) in [
        ("GET", "/healthz", 200, None),
        ("HEAD", "/readyz?verbose", 200, None),
        ("POST", "/metrics", 405, Some("GET,HEAD")),
        ("GET", "/mutate", 405, Some("POST")),
        ("POST", "/validate?timeout=5s", 400, None),
        ("POST", "/validate/", 404, None),
    ] {
        let response = client.request(method.parse().unwrap(), gate.url() + path).send().unwrap();
        let allow = response.headers().get("allow").map(|methods| methods.to_str().unwrap());
        assert_eq!((response.status().as_u16(), allow), (status, allowed), "{method} {path}");
    }
}

#[test]
fn a_bad_start_names_its_cause() {
    let lab = lab_with_settings();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    lab.write("empty.pem", "");
    lab.write("bad.kubeconfig", "users:\n- user:\n    token: hunter2\n\tname: a\n");
    for (serve, cause) in [
        (lab.serve().flag("--tls-cert", "absent.pem"), "cannot read absent.pem"),
        (lab.serve().flag("--tls-key", "empty.pem"), "no valid PEM key"),
        (lab.serve().flag("--client-ca", "empty.pem"), "no valid PEM client CA"),
        (lab.serve().flag("--cert-lifetime", "1s"), "30s to 87600h"),
        (lab.serve().flag("--kubeconfig", "absent.kubeconfig"), "absent.kubeconfig"),
        (lab.serve().flag("--kubeconfig", "bad.kubeconfig"), "found a tab"),
        (lab.serve().flag("--log", "warning"), "is no level"),
        (lab.serve().config("moed: audit"), "moed"),
        (lab.serve().port(taken.local_addr().unwrap().port()), "cannot listen on 127.0.0.1"),
    ] {
        let mut gate = serve.spawn();
        assert_eq!(gate.process.wait_for_exit().code(), Some(2));
        assert!(gate.log().contains(cause) && !gate.log().contains("hunter2"), "{cause}: {}", gate.log());
    }
}

#[test]
fn a_finding_is_one_flat_json_line() {
    let lab = lab_with_settings();
    let gate = lab.serve().start();
    assert_eq!(gate.post("/validate", drift_review().to_string()).0, 200);
    assert_eq!(gate.log().lines().count(), gate.log_entries().len());
    assert_eq!(gate.log_entries().iter().filter(|entry| entry["user"] == "alice").count(), 1);
}

#[test]
fn a_log_file_has_each_writes_line_by_the_time_of_its_answer() {
    let lab = lab_with_settings();
    let gate = lab.serve().start();
    let write_as = |user: String| {
        let mut review = drift_review();
        review["request"]["userInfo"]["username"] = user.clone().into();
        assert_eq!(gate.post("/validate", review.to_string()).0, 200);
        assert_eq!(gate.log_entries().iter().filter(|entry| entry["user"] == user).count(), 1);
    };
    std::thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || (0..10).for_each(|write| write_as(format!("user-{writer}-{write}"))));
        }
    });
    assert_eq!(gate.log().lines().count(), gate.log_entries().len());
}

#[test]
fn a_message_says_when_the_file_that_it_cites_has_broken_since() {
    let lab = lab_with_settings();
    let gate = lab.serve().enforce().start();
    lab.repo.write("settings.yaml", "a: [");
    let commit = lab.repo.commit();
    gate.wait_for_commit(&commit);
    let answer = gate.post("/validate", drift_review().to_string()).1;
    assert!(answer.contains(&format!("its last good version, as it is broken in {commit:.7}")), "{answer}");
}

#[test]
fn malformed_and_oversized_bodies_are_refused() {
    let lab = lab_with_settings();
    let gate = lab.serve().start();
    let padded = |size: usize| {
        let mut body = drift_review().to_string().into_bytes();
        body.resize(size, b' ');
        body
    };

    for body in ["", "{", "[]", r#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}"#] {
        let (status, cause) = gate.post("/validate", body);
        assert!(status == 400 && cause.starts_with("driftgate: "), "{body}: {status} {cause}");
    }
    let no_operation = drift_review().to_string().replace(r#""UPDATE""#, "null");
    assert!(gate.post("/validate", no_operation).1.contains("malformed at request.operation"));
    assert_eq!(gate.post("/mutate", padded(16 << 20)).0, 200);
    assert_eq!(
        gate.post("/mutate", padded((16 << 20) + 1)),
        (413, "driftgate: the body is larger than 16 MiB\n".into())
    );

    let mut chunked = start_review(&lab, &gate, "transfer-encoding: chunked");
    write!(chunked, "{:x}\r\n", (16 << 20) + 1).unwrap();
    chunked.write_all(&padded((16 << 20) + 1)).unwrap();
    assert!(read_until_closed(chunked).starts_with("HTTP/1.1 413"));
    assert_eq!(gate.metric("driftgate_reviews_total", &["malformed"]), 7.0);

    let mut head = b"POST /validate HTTP/1.1\r\nendless: ".to_vec();
    head.resize(64 << 10, b'a');
    let mut long_head = lab.authority.secure(connect(gate.port));
    long_head.write_all(&head).and_then(|()| long_head.flush()).unwrap();
    assert!(read_until_closed(long_head).starts_with("HTTP/1.1 431"));
}

#[test]
fn slow_clients_are_cut_off_but_idle_ones_are_kept() {
    let lab = lab_with_settings();
    let gate = lab.serve().start();
    let mut idle = lab.authority.secure(connect(gate.port));
    idle.write_all(b"GET /healthz HTTP/1.1\r\nhost: lab\r\n\r\n").unwrap();
    let no_handshake = connect(gate.port);
    let mut half_a_head = lab.authority.secure(connect(gate.port));
    half_a_head.write_all(b"POST /validate HTT").unwrap();
    let no_body = start_review(&lab, &gate, "content-length: 10");

    assert_eq!(read_until_closed(no_handshake), "");
    assert_eq!(read_until_closed(half_a_head), "");
    assert!(read_until_closed(no_body).starts_with("HTTP/1.1 408"));
    idle.write_all(b"GET /healthz HTTP/1.1\r\nhost: lab\r\nconnection: close\r\n\r\n").unwrap();
    assert_eq!(read_until_closed(idle).matches("200 OK").count(), 2);
}

#[test]
fn connections_past_the_limit_are_closed() {
    let allowed = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: allowed.current.max(Some(4096)), ..allowed }).unwrap();
    let lab = lab_with_settings();
    let gate = lab.serve().monitored().start();
    let held: Vec<_> = (0..900).map(|_| connect(gate.port)).collect();
    assert!(!answers(lab.authority.client(), &gate));
    assert_eq!(gate.get("/healthz").0, 200, "the probes have a port of their own");

    drop(held);
    eventually("a free connection", || answers(lab.authority.client(), &gate));
}

#[test]
fn sigterm_fails_readiness_keeps_answering_drains_and_exits_cleanly() {
    let lab = lab_with_settings();
    let mut gate = lab.serve().enforce().flag("--shutdown-delay", "3s").start();
    let review = drift_review().to_string();

    gate.process.terminate();
    eventually("readiness to fail", || gate.get("/readyz").0 == 503);
    let (_, answer) = gate.post("/validate", review.clone());
    assert_eq!(serde_json::from_str::<Value>(&answer).unwrap()["response"]["allowed"], false);

    let mut under_way = start_review(&lab, &gate, &format!("content-length: {}", review.len()));
    eventually("the port to close", || TcpStream::connect(("127.0.0.1", gate.port)).is_err());
    under_way.write_all(review.as_bytes()).unwrap();
    assert!(read_until_closed(under_way).contains(r#""allowed":false"#));
    assert!(gate.process.wait_for_exit().success());
}
