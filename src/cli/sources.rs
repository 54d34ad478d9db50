//! `driftgate sources`: what each source declares, and what it leaves out.

use std::io::{self, Write};
use std::process::ExitCode;
use std::str::FromStr;

use serde_json::{Value, json};

use super::options::SourceOptions;
use super::{EXIT_ERROR, Failure};
use crate::field::escape_controls;
use crate::object::{Manifest, Notice, NoticeKind, SourceContent, SourceState, mask_secret};
use crate::source::load_once;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Print this object as it is declared
    #[arg(value_name = "KIND[.GROUP]/[NAMESPACE/]NAME")]
    object: Option<Selector>,
    /// List every declared object too
    #[arg(long, conflicts_with = "object")]
    objects: bool,
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    source: SourceOptions,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(options: Options) -> Result<ExitCode, Failure> {
    let sources = load_once(&options.source.loader().load()?.sources).await;
    let out = &mut io::stdout().lock();
    match (&options.object, options.output) {
        (Some(selector), format) => {
            for source in sources.iter().filter(|source| is_broken(source)) {
                print_text(&mut io::stderr(), source, false)?;
            }
            print_objects(out, &sources, selector, format)?;
        }
        (None, Format::Text) => sources.iter().try_for_each(|source| print_text(out, source, options.objects))?,
        (None, Format::Json) => {
            let sources = Value::from_iter(sources.iter().map(|source| as_json(source, options.objects)));
            writeln!(out, "{:#}", json!({"sources": sources}))?;
        }
    }
    Ok(if sources.iter().any(is_broken) { EXIT_ERROR.into() } else { ExitCode::SUCCESS })
}

/// `KIND[.GROUP]/[NAMESPACE/]NAME`
#[derive(Debug, Clone)]
struct Selector {
    written: String,
    kind: String,
    group: Option<String>,
    namespace: Option<String>,
    name: String,
}

impl FromStr for Selector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, rest) = text.split_once('/').ok_or("write KIND/NAME or KIND/NAMESPACE/NAME")?;
        let (kind, group) = kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
        let (namespace, name) = rest.split_once('/').map_or((None, rest), |(namespace, name)| (Some(namespace), name));
        Ok(Self {
            written: text.into(),
            kind: kind.into(),
            group: group.map(Into::into),
            namespace: namespace.map(Into::into),
            name: name.into(),
        })
    }
}

impl Selector {
    fn selects(&self, source: &SourceState, manifest: &Manifest) -> bool {
        let id = &manifest.id;
        let namespace = if id.namespace.is_empty() { &source.namespace } else { &id.namespace };
        id.name == self.name
            && id.kind.eq_ignore_ascii_case(&self.kind)
            && self.group.as_ref().is_none_or(|group| *group == id.group)
            && self.namespace.as_ref().is_none_or(|wanted| wanted == namespace)
    }
}

fn manifests(source: &SourceState) -> impl Iterator<Item = &Manifest> {
    source.content.iter().flat_map(|content| &content.manifests).map(AsRef::as_ref)
}

fn notices(source: &SourceState) -> impl Iterator<Item = &Notice> {
    source.content.iter().flat_map(|content| &content.notices)
}

fn is_broken(source: &SourceState) -> bool {
    source.error.is_some() || notices(source).any(|notice| notice.kind == NoticeKind::Broken)
}

fn print_objects(
    out: &mut impl Write,
    sources: &[SourceState],
    selector: &Selector,
    format: Format,
) -> Result<(), Failure> {
    let all = sources.iter().flat_map(|source| manifests(source).map(move |manifest| (source, manifest)));
    let found: Vec<_> = all.filter(|(source, manifest)| selector.selects(source, manifest)).collect();
    if found.is_empty() {
        return Err(format!("no source declares {}: --objects lists what they do", selector.written).into());
    }
    for (source, manifest) in found {
        let mut object = manifest.value();
        if manifest.confidential {
            mask_secret(&mut object);
        }
        if format == Format::Json {
            writeln!(out, "{object:#}")?;
            continue;
        }
        let yaml = serde_saphyr::to_string(&object)?;
        let origin =
            format!("{} in {}{}", place(&manifest.file, manifest.lines.first()), source.name, remarks(manifest));
        write!(out, "---\n# {}\n{yaml}", escape_controls(origin))?;
    }
    Ok(())
}

fn print_text(out: &mut impl Write, source: &SourceState, with_objects: bool) -> io::Result<()> {
    writeln!(out, "{}", escape_controls(source.name.clone()))?;
    let mut row = |label: &str, text: &str| writeln!(out, "  {label:<12} {}", escape_controls(text.into()));
    if let Some(error) = &source.error {
        row("error", error)?;
    }
    let Some(SourceContent { commit, renderer, manifests, notices, .. }) = source.content.as_deref() else {
        return Ok(());
    };
    row("commit", commit.as_deref().unwrap_or("none, it is a local folder"))?;
    row("renderer", renderer)?;
    row("declares", &format!("{} object{}", manifests.len(), if manifests.len() == 1 { "" } else { "s" }))?;
    for manifest in manifests.iter().filter(|_| with_objects) {
        row(
            "object",
            &format!("{} in {}{}", manifest.id, place(&manifest.file, manifest.lines.first()), remarks(manifest)),
        )?;
    }
    for kind in [NoticeKind::Skipped, NoticeKind::NotCovered, NoticeKind::Broken] {
        for notice in notices.iter().filter(|notice| notice.kind == kind) {
            row(label(kind), &format!("{}: {}", place(&notice.file, notice.line), notice.reason))?;
        }
    }
    Ok(())
}

fn as_json(source: &SourceState, with_objects: bool) -> Value {
    let content = source.content.as_deref();
    let notice = |notice: &Notice| json!({"kind": label(notice.kind), "file": notice.file, "line": notice.line, "reason": notice.reason});
    let object = |manifest: &Manifest| json!({"object": manifest.id, "file": manifest.file, "line": manifest.lines.first(), "compared": manifest.tracked});
    json!({
        "name": source.name,
        "error": source.error,
        "commit": content.map(|content| &content.commit),
        "renderer": content.map(|content| &content.renderer),
        "count": manifests(source).count(),
        "objects": with_objects.then(|| Value::from_iter(manifests(source).map(object))),
        "notices": Value::from_iter(notices(source).map(notice)),
    })
}

fn label(kind: NoticeKind) -> &'static str {
    match kind {
        NoticeKind::Skipped => "skipped",
        NoticeKind::NotCovered => "not covered",
        NoticeKind::Broken => "broken",
    }
}

fn place(file: &str, line: Option<u32>) -> String {
    line.map_or_else(|| file.into(), |line| format!("{file}:{line}"))
}

fn remarks(manifest: &Manifest) -> &'static str {
    match (manifest.tracked, manifest.ignores.is_empty()) {
        (false, _) => ", never compared",
        (true, false) => ", with ignored fields",
        (true, true) => "",
    }
}
