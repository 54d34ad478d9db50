//! driftgate beside a webhook that does nothing. Run it with `scripts/bench`; `docs/figures.md` has the method.

mod baseline;
#[path = "../../tests/e2e/lab/mod.rs"]
pub mod lab;
mod load;
mod measures;
mod through_api;
mod workload;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [command, port, cert, key] = arguments.as_slice()
        && command == baseline::COMMAND
    {
        return baseline::serve(port, cert, key);
    }
    let workload = workload::Workload::recorded();
    for (name, measure) in [
        ("throughput", measures::throughput as fn(&workload::Workload)),
        ("scale", measures::scale),
        ("lists", measures::lists),
        ("commit", measures::commit),
        ("api", through_api::writes),
    ] {
        if arguments.is_empty() || arguments.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            measure(&workload);
        }
    }
}

fn percentile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    percentile(samples.into_iter().collect(), 0.5)
}
