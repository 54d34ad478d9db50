//! One declared ConfigMap, and a steady stream of writes whose verdicts are known.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::json;

use super::{ALICE, Api, Lab, Outcome, eventually};

pub const SETTINGS: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: default}
data: {colour: blue}
";

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// A dry run of a write that makes [`SETTINGS`] drift.
pub fn try_drift(api: &Api) -> Outcome {
    api.merge(&format!("{CONFIG_MAPS}/settings?dryRun=All"), &json!({"data": {"colour": "red"}})).outcome()
}

/// The review of such a write, for posting with no cluster.
pub fn drift_review() -> serde_json::Value {
    let settings = |colour| {
        let metadata = json!({"name": "settings", "namespace": "default"});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"colour": colour}})
    };
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "UPDATE", "name": "settings", "namespace": "default",
        "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
        "resource": {"group": "", "version": "v1", "resource": "configmaps"},
        "userInfo": {"username": "alice"},
        "object": settings("red"), "oldObject": settings("blue"),
    }})
}

/// Writers that fail the test if a write is lost or wrongly judged.
pub struct SteadyWrites {
    writers: Vec<Writer>,
}

impl SteadyWrites {
    /// Faithful writes, which must pass, beside drift of [`SETTINGS`], which must be denied.
    pub fn start(lab: &Lab) -> Self {
        let mut writes = Self::faithful_only(lab);
        let api = lab.api(ALICE);
        writes.writers.push(Writer::start(move |_| {
            try_drift(&api).assert_denied(&["data.colour"]);
        }));
        writes
    }

    pub fn faithful_only(lab: &Lab) -> Self {
        let api = lab.api(ALICE);
        let writer = Writer::start(move |round| {
            let counter = json!({
                "apiVersion": "v1", "kind": "ConfigMap",
                "metadata": {"name": "counter"}, "data": {"round": round.to_string()},
            });
            api.apply(&format!("{CONFIG_MAPS}/counter?fieldManager=lab"), &counter).outcome().assert_allowed();
            api.merge(&format!("{CONFIG_MAPS}/settings"), &json!({"data": {"colour": "blue"}}))
                .outcome()
                .assert_success();
        });
        Self { writers: vec![writer] }
    }

    /// Waits until every writer has made a whole round after this call.
    #[track_caller]
    pub fn keep_going(&self) {
        for writer in &self.writers {
            let before = writer.rounds.load(Ordering::Relaxed);
            eventually("more writes", || {
                assert!(!writer.thread.is_finished(), "a write was lost or wrongly judged");
                writer.rounds.load(Ordering::Relaxed) >= before + 2
            });
        }
    }

    #[track_caller]
    pub fn finish(mut self) {
        self.keep_going();
        for writer in self.writers.drain(..) {
            writer.stop.store(true, Ordering::Relaxed);
            assert!(writer.thread.join().is_ok(), "a write was lost or wrongly judged");
        }
    }
}

impl Drop for SteadyWrites {
    fn drop(&mut self) {
        self.writers.iter().for_each(|writer| writer.stop.store(true, Ordering::Relaxed));
    }
}

struct Writer {
    thread: JoinHandle<()>,
    rounds: Arc<AtomicUsize>,
    stop: Arc<AtomicBool>,
}

impl Writer {
    fn start(write: impl Fn(usize) + Send + 'static) -> Self {
        let (rounds, stop) = (Arc::<AtomicUsize>::default(), Arc::<AtomicBool>::default());
        let (counted, stopped) = (Arc::clone(&rounds), Arc::clone(&stop));
        let thread = thread::spawn(move || {
            while !stopped.load(Ordering::Relaxed) {
                write(counted.load(Ordering::Relaxed));
                counted.fetch_add(1, Ordering::Relaxed);
                thread::sleep(Duration::from_millis(20));
            }
        });
        Self { thread, rounds, stop }
    }
}
