//! Two replicas behind a Service, with their own certificate and a leader.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::tls::{Certificate, TlsInfo};
use serde_json::{Value, json};

use crate::lab::{ALICE, Gate, Lab, Proxy, SETTINGS, SteadyWrites, eventually, try_drift};

const SECRET: &str = "/api/v1/namespaces/driftgate/secrets/driftgate-tls";
const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/driftgate";

struct Installation {
    replicas: Vec<Gate>,
    service: Proxy,
    lifetime: &'static str,
    lab: Lab,
}

impl Installation {
    /// Starts both replicas at once.
    fn start(lifetime: &'static str) -> Self {
        let (lab, service) = (Lab::with_cluster(), Proxy::start());
        lab.declare("settings.yaml", SETTINGS);
        lab.kubectl(ALICE, &["create", "namespace", "driftgate"]).assert_success();
        lab.cluster().route_service_to_loopback();
        lab.register_with(&[&format!("--service=driftgate/driftgate:{}", service.port), "--failure-policy=Fail"]);

        let mut installation = Self { replicas: Vec::new(), service, lifetime, lab };
        installation.replicas = vec![installation.spawn(), installation.spawn()];
        installation.replicas.iter_mut().for_each(Gate::wait_until_ready);
        installation.update_endpoints();
        installation.lab.cluster().wait_for_webhooks();
        installation
    }

    fn spawn(&self) -> Gate {
        let serve = self.lab.serve().enforce().without(&["--tls-cert", "--tls-key"]).monitored();
        serve.flag("--own-namespace", "driftgate").flag("--cert-lifetime", self.lifetime).spawn()
    }

    fn update_endpoints(&self) {
        self.service.route_to(&self.replicas.iter().map(|replica| replica.port).collect::<Vec<_>>());
    }

    fn leaders(&self) -> Vec<usize> {
        (0..self.replicas.len()).filter(|index| self.replicas[*index].metric("driftgate_leader", &[]) == 1.0).collect()
    }

    fn wait_for_leader(&self) -> usize {
        eventually("a leader", || !self.leaders().is_empty());
        let leaders = self.leaders();
        assert_eq!(leaders.len(), 1);
        leaders[0]
    }

    fn ca_bundle(&self) -> Vec<Certificate> {
        let configuration = self.lab.api(ALICE).get(VALIDATING).body;
        let bundle = configuration["webhooks"][0]["clientConfig"]["caBundle"].as_str().unwrap_or_default();
        Certificate::from_pem_bundle(&BASE64_STANDARD.decode(bundle).unwrap()).unwrap()
    }

    /// Makes a new handshake with each replica, trusting what the API server trusts. The API server's
    /// own connections are kept alive, and would hide a certificate that it no longer accepts.
    fn served_certificates(&self) -> HashSet<Vec<u8>> {
        let handshake = |replica: &Gate| {
            let client = reqwest::blocking::Client::builder()
                .no_proxy()
                .tls_certs_only(self.ca_bundle())
                .tls_info(true)
                .resolve("driftgate.driftgate.svc", ([127, 0, 0, 1], replica.port).into());
            let url = format!("https://driftgate.driftgate.svc:{}/healthz", replica.port);
            let response = client.build().unwrap().get(url).send().unwrap();
            response.extensions().get::<TlsInfo>().unwrap().peer_certificate().unwrap().to_vec()
        };
        self.replicas.iter().map(handshake).collect()
    }

    fn wait_for_renewal(&self, first: &HashSet<Vec<u8>>) {
        eventually("a second CA", || !self.served_certificates().is_empty() && self.ca_bundle().len() == 2);
        eventually("a new certificate", || self.served_certificates().is_disjoint(first));
        eventually("the old CA to go", || self.served_certificates().len() == 1 && self.ca_bundle().len() == 1);
    }
}

#[test]
fn replicas_agree_on_one_certificate_and_renew_it_without_losing_a_write() {
    let installation = Installation::start("60s");
    let first = installation.served_certificates();
    assert_eq!(first.len(), 1);
    let expiry = || installation.replicas[0].metric("driftgate_certificate_expiry_timestamp_seconds", &[]);
    let first_expiry = expiry();

    let writes = SteadyWrites::start(&installation.lab);
    installation.wait_for_renewal(&first);
    assert!(expiry() > first_expiry);
    writes.finish();
}

#[test]
fn a_deleted_secret_and_a_cleared_bundle_are_made_good() {
    let installation = Installation::start("60s");
    let api = installation.lab.api(ALICE);
    let first = installation.served_certificates();
    let writes = SteadyWrites::start(&installation.lab);
    api.delete(SECRET).outcome().assert_success();
    installation.wait_for_renewal(&first);
    writes.finish();

    let clear = json!([{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]);
    assert_eq!(api.json_patch(VALIDATING, &clear).body["webhooks"][0]["clientConfig"]["caBundle"], Value::Null);
    eventually("the bundle", || !installation.ca_bundle().is_empty() && try_drift(&api).denied());
}

#[test]
fn a_rolling_restart_loses_no_write() {
    let mut installation = Installation::start("24h");
    let certificate = installation.served_certificates();
    let writes = SteadyWrites::start(&installation.lab);

    for _ in 0..2 {
        let mut new = installation.spawn();
        new.wait_until_ready();
        installation.replicas.push(new);
        installation.update_endpoints();
        writes.keep_going();

        // As in a cluster, the endpoint goes only some time after the signal.
        let mut old = installation.replicas.remove(0);
        old.process.terminate();
        eventually("readiness to fail", || old.get("/readyz").0 == 503);
        installation.update_endpoints();
        assert!(old.process.wait_for_exit().success());
        writes.keep_going();
    }

    writes.finish();
    installation.wait_for_leader();
    assert_eq!(installation.served_certificates(), certificate);
}

#[test]
fn only_the_leader_scans_and_a_dead_one_is_replaced() {
    let mut installation = Installation::start("24h");
    let has_scanned = |replica: &Gate| replica.metric("driftgate_scan_timestamp_seconds", &[]) > 0.0;
    let leader = installation.wait_for_leader();
    let leader = installation.replicas.remove(leader);
    eventually("a scan", || has_scanned(&leader));
    assert!(!has_scanned(&installation.replicas[0]));

    drop(leader);
    installation.wait_for_leader();
    eventually("a scan", || has_scanned(&installation.replicas[0]));

    let successor = &mut installation.replicas[0].process;
    successor.terminate();
    assert!(successor.wait_for_exit().success());
    let lease = installation.lab.api(ALICE).get("/apis/coordination.k8s.io/v1/namespaces/driftgate/leases/driftgate");
    assert_eq!(lease.body["spec"]["holderIdentity"], Value::Null);
    assert_eq!(lease.body["spec"]["leaseTransitions"], 1);
}
