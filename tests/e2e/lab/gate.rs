//! A running `driftgate serve`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::process::Command;

use serde_json::Value;

use super::{ALICE, DRIFTGATE, Lab, Process, eventually, free_port};

/// The flags of a `driftgate serve` that has not started yet.
///
/// By default it audits the lab's repository, polled every second, and uses the lab's cluster and
/// certificate.
pub struct Serve<'lab> {
    lab: &'lab Lab,
    port: u16,
    monitoring_port: Option<u16>,
    flags: BTreeMap<&'static str, OsString>,
    command: Command,
}

impl<'lab> Serve<'lab> {
    pub(super) fn new(lab: &'lab Lab) -> Self {
        let mut command = lab.command(ALICE, DRIFTGATE);
        // What a killed process leaves behind then goes with the lab.
        command.arg("serve").env("TMPDIR", lab.dir());
        let serve = Self { lab, port: free_port(), monitoring_port: None, flags: BTreeMap::new(), command }
            .flag("--repo", lab.repo.url())
            .flag("--ref", "main")
            .flag("--interval", "1s")
            .flag("--tls-cert", &lab.identity.cert)
            .flag("--tls-key", &lab.identity.key);
        match &lab.cluster {
            Some(cluster) => serve.flag("--kubeconfig", cluster.kubeconfig(ALICE)),
            None => serve,
        }
    }

    pub fn enforce(self) -> Self {
        self.flag("--mode", "enforce")
    }

    /// Passes the text as `config.yaml`, which [`Lab::write`] can change later.
    pub fn config(self, yaml: &str) -> Self {
        let file = self.lab.write("config.yaml", yaml);
        self.flag("--config", file)
    }

    /// Sets or replaces a flag.
    pub fn flag(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.flags.insert(name, value.as_ref().to_owned());
        self
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        self.flags.retain(|name, _| !names.contains(name));
        self
    }

    /// Drops the flags that name the lab's repository, for `--path` or `sources` to take their place.
    pub fn without_source(self) -> Self {
        self.without(&["--repo", "--ref", "--interval"])
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn port(mut self, port: u16) -> Self {
        self.port = port;
        self
    }

    /// Adds the plain port, which [`Gate::get`] then uses.
    pub fn monitored(mut self) -> Self {
        let port = *self.monitoring_port.insert(free_port());
        self.flag("--monitoring-listen", format!("127.0.0.1:{port}"))
    }

    /// Puts other arguments, `serve` first, in place of the default flags.
    pub fn arguments(mut self, arguments: &[String]) -> Self {
        assert_eq!(arguments[0], "serve");
        self.command.args(&arguments[1..]);
        self.flags.clear();
        self
    }

    /// Starts it without waiting.
    pub fn spawn(mut self) -> Gate {
        self.command.arg(format!("--listen=127.0.0.1:{}", self.port));
        for (name, value) in &self.flags {
            self.command.arg(name).arg(value);
        }
        let log = self.lab.dir().join(format!("gate-{}.log", self.port));
        Gate {
            process: Process::spawn(&mut self.command, &log),
            port: self.port,
            monitoring_url: match self.monitoring_port {
                Some(port) => format!("http://127.0.0.1:{port}"),
                None => format!("https://127.0.0.1:{}", self.port),
            },
            client: self.lab.authority.client().build().unwrap(),
        }
    }

    /// Starts it and waits until it is ready.
    #[track_caller]
    pub fn start(self) -> Gate {
        let mut gate = self.spawn();
        gate.wait_until_ready();
        gate
    }

    /// Starts it and puts its registration in force.
    #[track_caller]
    pub fn start_registered(self) -> Gate {
        let lab = self.lab;
        let gate = self.start();
        lab.register(&gate.url(), &[]);
        gate
    }
}

pub struct Gate {
    pub process: Process,
    pub port: u16,
    monitoring_url: String,
    client: reqwest::blocking::Client,
}

impl Gate {
    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    #[track_caller]
    pub fn wait_until_ready(&mut self) {
        let url = format!("{}/readyz", self.monitoring_url);
        let is_ready = || self.client.get(&url).send().is_ok_and(|response| response.status().is_success());
        self.process.wait_until("driftgate", is_ready);
    }

    /// Gives the status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        let response = self.client.get(format!("{}{path}", self.monitoring_url)).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    /// Gives the status and the body.
    pub fn post(&self, path: &str, body: impl Into<Vec<u8>>) -> (u16, String) {
        let request = self.client.post(self.url() + path).header("content-type", "application/json");
        let response = request.body(body.into()).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }

    /// The sum of a metric's series that have all the given labels, written as `type="added"`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let (_, text) = self.get("/metrics");
        text.lines()
            .filter(|line| line.split(['{', ' ']).next() == Some(name))
            .filter(|line| labels.iter().all(|label| line.contains(label)))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    /// The log's JSON lines.
    pub fn log_entries(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        eventually(&format!("{text:?} in the log"), || self.log().contains(text));
    }

    /// Waits until reviews are judged by this commit.
    #[track_caller]
    pub fn wait_for_commit(&self, commit: &str) {
        eventually(&format!("commit {commit}"), || self.metric("driftgate_source_info", &[commit]) > 0.0);
    }
}
