//! A renderer's error as one line that quotes no content, since that may be a Secret's.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::unit::Failure;
use crate::source::program::ProgramError;

const MAX_CHARACTERS: usize = 600;

/// Each way in which Go programs quote their input. What follows certain words is a name, and stays.
static QUOTED: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"(?sx)
        (?<name> (?:chart|field|function|key|template|version)\ "[A-Za-z0-9_./-]*"
               | \.\[(?:noGrp|noNs)\] | /[a-z0-9.-]+\.\[noNs\] )
        | "(?:\\.|[^"\\])*"? | `.*` | \[.*\] | \{.*\} | '[^']*\n[^']*'
        | (?:literal\ source|invalid\ utf8\ bytes|invalid\ key\ name).*"#,
    )
});

/// `folders` are temporary ones, which the message gives paths relative to.
pub fn failure(error: ProgramError, folders: &[&Path]) -> Failure {
    let ProgramError::Failed { program, mut complaint } = error else {
        return Failure::broken(error).that_may_pass();
    };
    for folder in folders {
        complaint = complaint.replace(&format!("{}/", folder.display()), "");
    }
    Failure::broken(format!("{program} failed: {}", without_content(&complaint)))
}

fn without_content(complaint: &str) -> String {
    // Warnings come first. With no start of an error in sight, the text may begin inside a quotation.
    let (Some((_, error)), Ok(quoted)) = (complaint.split_once("Error: "), &*QUOTED) else {
        return "run it on this folder to see why".into();
    };
    let elided =
        quoted.replace_all(error, |found: &Captures| found.name("name").map_or("…", |name| name.as_str()).to_owned());
    let words = elided.lines().filter(|line| !line.starts_with("Use --debug")).flat_map(str::split_whitespace);
    words.collect::<Vec<_>>().join(" ").chars().take(MAX_CHARACTERS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_cause_and_drops_the_content() {
        for (complaint, cause) in [
            ("Error: yaml: line 4: cannot unmarshal !!str `hunter2` into a map", "line 4"),
            ("Error: missing metadata.name in object {{v1 Secret} map[a:hunter2]}", "missing metadata.name"),
            ("Error: unable to parse patch from [data:\n  a: hunter2\n]", "unable to parse patch"),
            ("Error: loading KV pairs: invalid literal source hunter2, expected key=value", "loading KV pairs"),
            ("Error: parsing \"hunter2\": invalid syntax", "invalid syntax"),
            ("# Warning: old\nError: json: unknown field \"resorces\"", "field \"resorces\""),
            ("hunter2\n]", "to see why"),
        ] {
            let shown = without_content(complaint);
            assert!(shown.contains(cause) && !shown.contains("hunter2") && !shown.contains('\n'), "{shown}");
        }
    }
}
