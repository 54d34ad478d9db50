//! `driftgate scan`: the drift that is already in the cluster.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::ProgressBar;

use super::Failure;
use super::options::SourceOptions;
use super::report::{Format, Report};
use crate::cluster::{self, Discovery};

/// A scan that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Debug, clap::Args)]
pub struct Options {
    /// [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    source: SourceOptions,
}

pub async fn run(options: Options) -> Result<ExitCode, Failure> {
    if options.output == Format::Yaml {
        return Err("only check has the yaml format".into());
    }
    let config = options.source.loader().load()?;
    let client = cluster::connect(options.kubeconfig.as_deref()).await?;
    let schemas = cluster::load_schemas(&client, &Discovery::start(&client).await?).await;
    let snapshot = super::snapshot_once(config, schemas).await;

    let bar = ProgressBar::new(snapshot.declared().count() as u64);
    let progress = |done: usize| {
        if bar.elapsed() > PATIENCE {
            bar.set_position(done as u64);
        }
    };
    let scanned = cluster::scan(&client, &snapshot, progress).await;
    bar.finish_and_clear();
    let scanned = scanned?;

    let mut report = Report::new(&snapshot);
    report.add_faults_of_git();
    report.checked = scanned.checked;
    report.findings.extend(scanned.findings.into_iter().map(Into::into));
    scanned.not_checked.into_iter().for_each(|unchecked| report.not_checked(unchecked));
    report.write(&mut anstream::stdout().lock(), options.output)?;
    Ok(report.exit_code())
}
