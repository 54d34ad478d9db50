//! The measures that post reviews directly. Things that are compared take turns, and medians are reported.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lab::{Gate, Lab};
use crate::load::{Load, Measured};
use crate::workload::{self, DECLARED_IMAGE, DRIFTED_IMAGE, IMAGE, Workload};
use crate::{baseline, median, percentile};

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(2);

fn gate_with(declared: usize) -> (Lab, Gate) {
    let lab = Lab::without_cluster();
    workload::declare(&lab, declared);
    let gate = lab.serve().without(&["--interval"]).start();
    (lab, gate)
}

fn in_turns<const N: usize>(loads: [(&Lab, Load<'_>); N]) -> [Vec<Measured>; N] {
    let mut results = [(); N].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        results.iter_mut().zip(&loads).for_each(|(result, (lab, load))| result.push(load.run(lab)));
    }
    results
}

fn latency(rounds: &[Measured], share: f64) -> f64 {
    median(rounds.iter().map(|round| percentile(round.milliseconds.clone(), share)))
}

/// In MiB: `VmRSS` now, or `VmHWM` at its highest.
pub fn memory(gate: &Gate, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", gate.process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

pub fn throughput(workload: &Workload) {
    let (lab, gate) = gate_with(5_000);
    let (_baseline, baseline_port) = baseline::start(&lab);
    let returning = workload.reviews(5_000, DRIFTED_IMAGE, DECLARED_IMAGE);
    let drifting = workload.reviews(5_000, DECLARED_IMAGE, DRIFTED_IMAGE);
    let load = |port, reviews, warns| (&lab, Load { port, reviews, warns, connections: 16, duration: ROUND });
    let results = in_turns([
        load(baseline_port, &returning, false),
        load(gate.port, &returning, false),
        load(gate.port, &drifting, true),
    ]);

    println!("  {} bytes a review", returning[0].len());
    for (name, rounds) in ["baseline", "returns to git", "one drifted field"].iter().zip(&results) {
        let rate = median(rounds.iter().map(|round| round.per_second));
        let share =
            median(rounds.iter().zip(&results[0]).map(|(round, baseline)| round.per_second / baseline.per_second));
        println!("  {name}: {rate:.0} a second, {share:.2} of the baseline, p99 {:.2} ms", latency(rounds, 0.99));
    }
    println!(
        "  5000 declared: {:.0} MiB resident, {:.0} MiB at the peak",
        memory(&gate, "VmRSS"),
        memory(&gate, "VmHWM")
    );
}

pub fn scale(workload: &Workload) {
    let sizes = [500, 50_000];
    let gates = sizes.map(gate_with);
    let reviews = sizes.map(|size| workload.reviews(size, DECLARED_IMAGE, DRIFTED_IMAGE));
    let load = |which: usize| {
        let (lab, gate) = &gates[which];
        (lab, Load { port: gate.port, reviews: &reviews[which], warns: true, connections: 1, duration: ROUND })
    };
    let [few, many] = in_turns([load(0), load(1)]).map(|rounds| latency(&rounds, 0.5));
    println!("  a review takes {few:.3} ms with 500 declared, and {many:.3} ms with 50000: {:.2} times", many / few);
    let (_, gate) = &gates[1];
    println!(
        "  50000 declared: {:.0} MiB resident, {:.0} MiB at the peak",
        memory(gate, "VmRSS"),
        memory(gate, "VmHWM")
    );
}

pub fn lists(workload: &Workload) {
    let container = "/spec/template/spec/containers/0";
    for (name, pointer, entry) in [
        (
            "keyed",
            format!("{container}/env"),
            (|number| json!({"name": format!("V{number}"), "value": "x"})) as fn(usize) -> Value,
        ),
        (
            "set",
            "/spec/template/spec/tolerations".to_owned(),
            |number| json!({"key": format!("k{number}"), "operator": "Exists"}),
        ),
        ("positional", format!("{container}/args"), |number| format!("--a{}", number % 1_000).into()),
    ] {
        let lab = Lab::without_cluster();
        let reviews = [4_000, 40_000].map(|length| {
            let named = |entries: Vec<Value>| {
                let text =
                    workload.with(&pointer, entries.into()).to_string().replace("web-0", &format!("web-{length}"));
                serde_json::from_str::<Value>(&text).unwrap()
            };
            let declared: Vec<_> = (0..length).map(entry).collect();
            // The halves change places, one entry is repeated, and one is new.
            let written = [&declared[length / 2..], &declared[..length / 2], &[entry(7), entry(length + 7)]].concat();
            lab.repo.write(&format!("{length}.json"), named(declared.clone()).to_string());
            [workload::review(&named(declared), &named(written))]
        });
        lab.repo.commit();
        let gate = lab.serve().without(&["--interval"]).start();
        let load =
            |reviews| (&lab, Load { port: gate.port, reviews, warns: true, connections: 1, duration: ROUND / 4 });
        let [short, long] = in_turns([load(&reviews[0]), load(&reviews[1])]).map(|rounds| latency(&rounds, 0.5));
        println!("  {name}: {short:.1} ms for 4000 entries, and {long:.1} ms for 40000: {:.1} times", long / short);
    }
}

pub fn commit(workload: &Workload) {
    let lab = Lab::without_cluster();
    workload::declare(&lab, 5_000);
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|round| {
            let started = Instant::now();
            let gate = lab.serve().enforce().flag("--interval", "1h").spawn();
            while !gate.log().contains("\"commit\"") {
                assert!(started.elapsed() < Duration::from_mins(1), "it did not load");
                std::thread::sleep(Duration::from_millis(2));
            }
            let first_load = started.elapsed();
            gate.get("/readyz");

            // The old commit would deny this write, so it passes only once the new one is fetched and in force.
            let image = format!("registry.example/shop/app:2.{round}");
            lab.repo.write(&workload::file(0), workload::manifest(0).replace(DECLARED_IMAGE, &image));
            lab.repo.commit();
            let review =
                workload::review(&workload.with(IMAGE, DECLARED_IMAGE.into()), &workload.with(IMAGE, image.into()));
            let started = Instant::now();
            assert!(gate.post("/validate", review).1.contains(r#""allowed":true"#));
            [first_load, started.elapsed()].map(|time| time.as_secs_f64() * 1e3)
        })
        .collect();
    let [first, next] = [0, 1].map(|which| median(rounds.iter().map(|round| round[which])));
    println!("  the first load takes {first:.0} ms, and a commit to one file {next:.0} ms: {:.3} of it", next / first);
}
