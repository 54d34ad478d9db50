//! What the most Drifts that a cluster may have cost, in a replica, in etcd and in throughput.

use serde_json::{Value, json};

use crate::lab::{ALICE, DRIFTS, Gate, Lab, ONCALL, config_map_path, eventually};
use crate::memory::print_memory;
use crate::rounds::size;
use crate::throughput;
use crate::workload::{REVIEWED_OBJECTS, Workload};

const WRITERS: usize = 4;

pub fn cost(workload: &Workload) {
    let (lab, count) = (Lab::with_cluster(), size(10_000));
    lab.install_crds();
    let serve = || lab.serve().without_source().enforce().config("{records: enforce, scanInterval: 0s}");
    let mut gate = serve().start_registered();
    let model = open_drift(&lab, "model");
    print_memory("1 Drift", &gate);
    gate.process.kill();

    let etcd_before = lab.cluster().etcd_bytes();
    let api = lab.api(ALICE);
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            let (api, model) = (&api, &model);
            scope.spawn(move || {
                for number in (1..count).filter(|number| number % WRITERS == writer) {
                    api.create(DRIFTS, &copy(model, &format!("web-{number}"))).outcome().assert_success();
                }
            });
        }
    });
    let etcd = lab.cluster().etcd_bytes().saturating_sub(etcd_before);

    let gate = serve().port(gate.port).start();
    wait_for_count(&gate, count);
    print_memory(&format!("{count} open Drifts, each of 3 fields and 5 writes"), &gate);
    println!("  in etcd: {:.0} MiB, or {} bytes for each", etcd as f64 / f64::from(1 << 20), etcd / count as u64);

    // At the limit, a closed one has to make room.
    lab.flux_apply_config_map("model", json!({"colour": "blue", "size": "large", "extra": "1"}));
    eventually("a closed Drift", || gate.metric("driftgate_drifts", &["Resolved"]) == 1.0);
    lab.flux_apply_config_map("late", json!({"colour": "blue"}));
    lab.api(ONCALL).merge(&config_map_path("late"), &json!({"data": {"colour": "red"}})).outcome().assert_warned(&[]);
    eventually("one more open Drift", || gate.metric("driftgate_drifts", &["Drifted"]) == count as f64);
    let [total, evicted] = ["driftgate_drifts", "driftgate_drifts_evicted_total"].map(|name| gate.metric(name, &[]));
    println!("  after one more object drifted: {total} Drifts, and {evicted} closed ones deleted");
    drop(gate);

    // The objects that are denied below each need room for a Drift.
    for number in (1..count).take(REVIEWED_OBJECTS) {
        let name = copy(&model, &format!("web-{number}"))["metadata"]["name"].take();
        api.delete(&format!("{DRIFTS}/{}", name.as_str().unwrap())).outcome().assert_success();
    }
    throughput::enforce_in(&lab, workload);
}

fn wait_for_count(gate: &Gate, count: usize) {
    eventually("every Drift to be listed", || gate.metric("driftgate_drifts", &[]) == count as f64);
}

/// One that driftgate itself wrote.
fn open_drift(lab: &Lab, name: &str) -> Value {
    lab.flux_apply_config_map(name, json!({"colour": "blue", "size": "large"}));
    let edits = [json!({"colour": "red"}), json!({"size": null}), json!({"extra": "1"})];
    let denied = [json!({"other": "1"}), json!({"another": "1"})];
    for (user, data) in edits.map(|data| (ONCALL, data)).into_iter().chain(denied.map(|data| (ALICE, data))) {
        lab.api(user).merge(&(config_map_path(name) + "?fieldManager=kubectl-patch"), &json!({"data": data}));
    }
    eventually("the writes", || lab.drift_of(name)["writes"].as_array().is_some_and(|writes| writes.len() == 5));
    lab.drift_of(name)
}

/// The same for another ConfigMap, under the name that driftgate would give it.
fn copy(model: &Value, name: &str) -> Value {
    let hash = ring::digest::digest(&ring::digest::SHA256, format!("/ConfigMap/{name}").as_bytes());
    let hash: String = hash.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let mut drift = model.clone();
    drift["metadata"] = json!({"name": format!("configmap-{name}-{hash}")});
    drift["object"]["name"] = json!(name);
    drift
}
