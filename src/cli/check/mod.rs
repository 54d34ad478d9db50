//! `driftgate check`: the webhook's verdict with no server, or with no file the faults of git itself.

mod options;
mod proposal;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::Value;

use super::exit::Failure;
use super::input;
use super::report::{Format, Location, Report, Reported};
use super::snapshot::{readable_drifts, snapshot_once, snapshot_with_cluster};
use crate::baseline::NoticeKind;
use crate::cluster::{self, NotChecked};
use crate::decision::{Category, ClusterSchemas, Parent, Phase, Request, Snapshot, Verdict, inspect_declared, judge};
use crate::json::Arena;
use crate::object::{ObjectId, is_secret};
use crate::policy::{ConfigLoader, Mode};
use crate::yaml::{Document, Lines};
pub use options::Options;
use proposal::Proposals;

const NOTHING_TO_CHECK: &str = "\
    check needs to know where git is. Give one of these:
  --path .               the manifests in this folder
  --repo URL             a repository
  --config FILE          the configuration's sources
  --context NAME FILE    a manifest, against what its GitOps tool last applied in that cluster";

pub async fn run(options: Options) -> Result<ExitCode, Failure> {
    if let Some(folder) = options.files.iter().find(|file| file.is_dir()) {
        return Err(format!("{0} is a folder. To check what it declares, give --path {0}", folder.display()).into());
    }
    let loader = ConfigLoader { may_use_records: true, ..options.source.loader() };
    let mut config = options.checkout.load_config(&loader)?;
    if config.sources.is_empty() && options.files.is_empty() {
        return Err(NOTHING_TO_CHECK.into());
    }
    // Nothing is written, so it is safe to show what enforcing would do.
    config.mode.get_or_insert(Mode::Enforce);
    let (snapshot, discovery) = if options.cluster.names_a_cluster() {
        let client = options.cluster.connect().await?.client;
        let namespace = options.source.namespace().unwrap_or(client.default_namespace());
        let drifts = readable_drifts(&client, &[namespace.into()]).await?;
        let (snapshot, discovery) = snapshot_with_cluster(config, &client).await?;
        (cluster::with_drifts(&snapshot, &drifts), Some(discovery))
    } else {
        (snapshot_once(config, ClusterSchemas::default()).await, None)
    };

    let mut report = Report::new(&snapshot);
    if options.files.is_empty() {
        check_git(&snapshot, &mut report);
    } else {
        let proposals = Proposals::new(&snapshot, &options, discovery)?;
        let normalized = check_files(&snapshot, &options.files, proposals, &mut report).await?;
        if options.output == Format::Yaml {
            print_manifests(&normalized)?;
        }
    }
    match options.output {
        Format::Yaml => report.write(&mut anstream::stderr().lock(), Format::Text)?,
        format => report.write(&mut anstream::stdout().lock(), format)?,
    }
    Ok(report.exit_code())
}

fn check_git(snapshot: &Snapshot, report: &mut Report<'_>) {
    report.add_faults_of_git();
    for (id, declarations) in snapshot.declared() {
        report.checked += 1;
        let found = declarations.iter().flat_map(|declaration| inspect_declared(snapshot, id, declaration));
        report.findings.extend(found.map(Reported::from));
    }
    report.findings.sort_by(|one, other| one.finding.object.cmp(&other.finding.object));
    let mut declared: Vec<_> = snapshot.declared().collect();
    declared.sort_by_key(|(id, _)| *id);
    for (id, declarations) in declared {
        declarations.iter().for_each(|declaration| report.add_wrong_types_in_git(id, declaration));
    }
}

/// Gives each written object as the mutating webhook would leave it.
async fn check_files(
    snapshot: &Snapshot,
    files: &[PathBuf],
    mut proposals: Proposals<'_>,
    report: &mut Report<'_>,
) -> Result<Vec<Value>, Failure> {
    let (mut normalized, mut has_undeclared) = (Vec::new(), false);
    for file in files {
        for Document { value, lines } in input::documents(file)? {
            let place = input::place(file, lines.first());
            let name = PathBuf::from(input::place(file, None));
            report.add_repeated_keys(&Location::new(&name, None).file, &lines);
            report.add_wrong_types(&proposals.id(&value), &value, |path| Location::new(&name, lines.of(path)));
            let judged = async {
                let is_manifest = value["kind"] != "AdmissionReview";
                let mut review = proposals.review(value).await?;
                if snapshot.sources().is_empty() {
                    require_record(&review["request"]["oldObject"])?;
                }
                let verdict = admit(snapshot, &mut review, is_manifest)?;
                Ok::<_, Failure>((review["request"]["object"].take(), verdict))
            };
            match judged.await {
                Ok((object, verdict)) => {
                    has_undeclared |= snapshot.declarations(&verdict.object).is_empty();
                    normalized.extend(object.is_object().then_some(object));
                    add_verdict(report, verdict, (file, &lines));
                }
                Err(error) => report.not_checked(NotChecked { what: place, reason: error.to_string() }),
            }
        }
    }
    // What git leaves uncovered may be just that object.
    if has_undeclared {
        report.add_notices(NoticeKind::NotCovered);
    }
    if report.is_blank() {
        return Err("the input holds no object".into());
    }
    Ok(normalized)
}

/// With no source, a stored object that cannot show its record would look clean whatever is written.
fn require_record(stored: &Value) -> Result<(), &'static str> {
    if stored.is_null() {
        Err("with no source, it needs the stored object: give --old or --kubeconfig, or else --path or --repo")
    } else if stored["metadata"]["managedFields"].is_null() {
        Err("with no source, it needs the stored object's managedFields: get it with --show-managed-fields")
    } else {
        Ok(())
    }
}

/// Calls both webhooks as the API server does, and leaves the patched object in the review.
fn admit(snapshot: &Snapshot, review: &mut Value, is_manifest: bool) -> Result<Verdict, Failure> {
    let call = |review: &Value, phase| -> Result<_, Failure> {
        let (text, arena) = (review.to_string(), Arena::new());
        let request = Request { is_manifest, ..Request::from_review(text.as_bytes(), &arena)? };
        Ok(judge(snapshot, &request, phase, Parent::NotFetched))
    };
    let mutation = call(review, Phase::Mutate)?;
    if let Some(patch) = &mutation.patch {
        json_patch::patch(&mut review["request"]["object"], patch)?;
    }
    let mut verdict = call(review, Phase::Validate)?;
    verdict.findings.splice(..0, mutation.findings);
    Ok(Verdict { patch: mutation.patch, ..verdict })
}

fn add_verdict(report: &mut Report<'_>, verdict: Verdict, (file, lines): (&Path, &Lines)) {
    let object = verdict.object;
    report.checked += 1;
    report.add_if_declared_twice(&object);
    report.add_if_misspelt(&object);
    report.patches.extend(verdict.patch.map(|patch| (object.clone(), patch)));
    if let Some(reason) = verdict.unchecked {
        report.not_checked(NotChecked { what: input::place(file, lines.first()), reason });
    }
    let reported = verdict.findings.into_iter().map(|finding| Reported {
        input: (!input::is_stdin(file)).then(|| Location::new(file, lines.of(&finding.change.path.as_written()))),
        action: Some(finding.action),
        finding,
    });
    let (faults, fills): (Vec<_>, Vec<_>) = reported.partition(|reported| reported.finding.category == Category::Fault);
    report.findings.extend(faults);
    report.tolerated.extend(fills);
}

fn print_manifests(objects: &[Value]) -> Result<(), Failure> {
    let mut out = std::io::stdout().lock();
    for object in objects {
        // A masked Secret could be applied by mistake, and would overwrite the real values.
        if is_secret(&ObjectId::of(object)) {
            writeln!(
                out,
                "# The Secret {} is left out, since its values are never shown.",
                object["metadata"]["name"]
            )?;
        } else {
            write!(out, "---\n{}", serde_saphyr::to_string(object)?)?;
        }
    }
    Ok(())
}
