//! Editing a chart's copy, to vary what helm has no flag for.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use walkdir::WalkDir;

use super::sops;

/// A year, a month, a day, an hour, a minute and a second, so that every part of a date changes.
const LATER_NANOSECONDS: u64 = ((9529 * 60 + 1) * 60 + 1) * 1_000_000_000;
const OTHER_HELM: &str = "(dict `Version` `v3.99.0` `GitCommit` `0` `GitTreeState` `0` `GoVersion` `0`)";
/// A text with none of these is the same in every edition.
const CUES: [&str; 4] = ["now", "rand", ".HelmVersion", sops::ENCRYPTED];

/// Helm runs the deepest template first.
const OWN_TEMPLATE_DEPTH: usize = 32;
/// Helm prints unknown kinds last, by the alphabet.
const LAST_DOCUMENT: &str = "kind: zzz-driftgate";

type Expression = LazyLock<Result<Regex, regex::Error>>;
static ACTION: Expression = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}"));
static TOKEN: Expression = LazyLock::new(|| {
    let operand = r"(?:[\w$.-]+|\((?:[^()]|\([^()]*\))*\))";
    Regex::new(&format!(
        r#"(?sx) "(?:\\.|[^"\\])*" | `[^`]*`
        | randInt \s+ (?<low>{operand}) \s+ (?<high>{operand})
        | (?<short>rand(?:Numeric|Alpha|AlphaNum|Ascii)) \s+ (?<length>[1-5]) \b
        | [\w$.]+"#
    ))
});

#[derive(Clone, Copy, PartialEq)]
pub enum Edition {
    First,
    /// At a later time and revision, and with other luck.
    Later,
    OtherHelm,
    /// With other stand-ins for encrypted values.
    OtherSecrets,
}

pub struct Editor {
    own_template: PathBuf,
    /// The files that may need editing, as they were. With `tpl`, any file or value can be a template.
    originals: Vec<(PathBuf, String)>,
}

impl Editor {
    /// `scratch` holds the chart's copy and its values.
    pub fn new(scratch: &Path, chart: &Path) -> Self {
        let originals = texts(scratch).filter(|(_, text)| CUES.iter().any(|cue| text.contains(cue))).collect();
        Self { own_template: chart.join(format!("templates/{}z.yaml", "z/".repeat(OWN_TEMPLATE_DEPTH))), originals }
    }

    pub fn changes_files_for(&self, edition: Edition) -> bool {
        self.originals.iter().any(|(_, text)| edited(text, edition) != edited(text, Edition::First))
    }

    pub fn write(&self, edition: Edition) -> io::Result<()> {
        // All templates share one `.Release`, even those of a packed dependency.
        let revision = if edition == Edition::Later { 2 } else { 1 };
        // `helm template` trims the end of its output, where an install keeps the line breaks of a `|+` scalar.
        let own = format!("{{{{ $_ := set .Release `Revision` {revision} }}}}{LAST_DOCUMENT}");
        self.own_template.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&self.own_template, own)?;
        self.originals.iter().try_for_each(|(file, text)| fs::write(file, edited(text, edition)))
    }
}

/// Helm's output, less the document that the editor adds.
pub fn without_own_document(output: &[u8]) -> String {
    String::from_utf8_lossy(output).replace(LAST_DOCUMENT, "")
}

/// The files below `folder` that hold text.
pub fn texts(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let files = WalkDir::new(folder).into_iter().flatten().map(|entry| entry.into_path());
    files.filter_map(|file| fs::read_to_string(&file).ok().map(|text| (file, text)))
}

fn edited(text: &str, edition: Edition) -> String {
    let text = sops::with_stand_ins(text, edition == Edition::OtherSecrets);
    let (Ok(action), Ok(token)) = (&*ACTION, &*TOKEN) else { return text };
    let edit = |found: &Captures| edited_token(found, edition).unwrap_or_else(|| found.get_match().as_str().into());
    action
        .replace_all(&text, |action: &Captures| token.replace_all(action.get_match().as_str(), edit).into_owned())
        .into()
}

/// What must render has no quotes, since the action may stand inside a string of any kind.
fn edited_token(found: &Captures, edition: Edition) -> Option<String> {
    let part = |name| found.name(name).map(|part| part.as_str());
    let token = found.get_match().as_str();
    // Two draws from a small range can agree, and its two ends cannot.
    if let Some((low, high)) = part("low").zip(part("high")) {
        return Some(if edition == Edition::Later { format!("int (sub {high} 1)") } else { format!("int {low}") });
    }
    match edition {
        Edition::Later if token.split('.').next() == Some("now") => {
            Some(token.replacen("now", &format!("(now.Add {LATER_NANOSECONDS})"), 1))
        }
        // Nor can texts of two lengths.
        Edition::Later => Some(format!("{} 1{}", part("short")?, part("length")?)),
        Edition::OtherHelm if token.starts_with(['.', '$']) => {
            Some(format!("{OTHER_HELM}{}", token.split_once(".HelmVersion")?.1))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_are_edited() {
        let others = r#"now randInt 0 4 {{ date "now" .Values.now $now nowhere }} {{ randAlpha 16 }}"#;
        assert_eq!(edited(others, Edition::Later), others);

        let calls = "{{ now.Unix }} {{ randInt 0 (len .a) | quote }} {{ randNumeric 1 }}";
        assert_eq!(edited(calls, Edition::First), "{{ now.Unix }} {{ int 0 | quote }} {{ randNumeric 1 }}");
        assert_eq!(
            edited(calls, Edition::Later),
            "{{ (now.Add 34304461000000000).Unix }} {{ int (sub (len .a) 1) | quote }} {{ randNumeric 11 }}"
        );
    }
}
