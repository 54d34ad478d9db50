//! The program behind `scripts/sweep`.

#[path = "../e2e/lab/mod.rs"]
pub mod lab;
#[path = "../e2e/sweep/mod.rs"]
pub mod sweep;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// Counts driftgate's false alarms and misses on a folder of rendered manifests, in a scratch
/// cluster on loopback. Exits 1 if there is any, and 2 if nothing could be measured.
#[derive(Parser)]
#[command(name = "sweep", bin_name = "scripts/sweep")]
struct Arguments {
    folder: PathBuf,
    /// A configuration file whose rules are to be measured too
    #[arg(long)]
    config: Option<PathBuf>,
    /// Values tried in each object
    #[arg(long, default_value_t = 6)]
    samples: usize,
    /// Chooses the values
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> ExitCode {
    // Cargo starts a test in the package's root, but paths are meant from where the script ran.
    if let Some(from) = std::env::var_os("SWEEP_FROM") {
        std::env::set_current_dir(from).unwrap();
    }
    match run(Arguments::parse()) {
        Ok(is_clean) => ExitCode::from(u8::from(!is_clean)),
        Err(error) => {
            eprintln!("sweep: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: Arguments) -> Result<bool, String> {
    let read = |file: &PathBuf| std::fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()));
    let options = sweep::Options {
        config: arguments.config.as_ref().map(read).transpose()?,
        samples: arguments.samples,
        seed: arguments.seed,
    };
    let report = sweep::run(&lab::Lab::with_cluster(), &arguments.folder, &options)?;
    println!("{report}");
    if report.writes == 0 {
        return Err(format!("{} holds no object that the API server accepts", arguments.folder.display()));
    }
    Ok(report.false_alarms.is_empty() && report.misses.is_empty())
}
