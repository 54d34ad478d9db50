//! Flux's `.sourceignore`, Fleet's `.fleetignore` and Helm's `.helmignore`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::folder::Folder;

const FLUX: &str = ".sourceignore";
const FLEET: &str = ".fleetignore";
pub const HELM: &str = ".helmignore";

pub fn is_ignore_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == FLUX || name == FLEET)
}

/// The deepest file comes first, since it overrides those above it.
pub struct IgnoreFiles(Vec<(PathBuf, Gitignore)>);

impl IgnoreFiles {
    pub fn read(folder: &Folder, files: &[PathBuf]) -> Self {
        // Flux reads its files from the repository's top, and Fleet from the bundle's.
        let above = folder.root.ancestors().take_while(|path| path.starts_with(folder.top()));
        let within = files.iter().filter(|file| is_ignore_file(file)).cloned();
        let paths: BTreeSet<_> = above.map(|path| path.join(FLUX)).chain(within).collect();
        let mut read: Vec<_> = paths.into_iter().filter_map(|path| Some((parse(folder, &path)?, path))).collect();
        read.sort_by_key(|(_, path)| Reverse(path.components().count()));
        Self(read.into_iter().map(|(rules, path)| (path, rules)).collect())
    }

    pub fn that_ignores(&self, file: &Path) -> Option<&Path> {
        let above = self.0.iter().filter(|(_, rules)| file.starts_with(rules.path()));
        let mut verdicts = above.map(|(path, rules)| (path, rules.matched_path_or_any_parents(file, false)));
        let (path, verdict) = verdicts.find(|(_, verdict)| !verdict.is_none())?;
        verdict.is_ignore().then_some(path)
    }
}

pub fn of_chart(folder: &Folder, chart: &Path) -> Option<Gitignore> {
    parse(folder, &chart.join(HELM))
}

fn parse(folder: &Folder, path: &Path) -> Option<Gitignore> {
    let bytes = folder.read(path).ok()?;
    let mut rules = GitignoreBuilder::new(path.parent()?);
    for line in String::from_utf8_lossy(&bytes).lines() {
        let line = if path.ends_with(FLEET) { fleet_line(line) } else { line.into() };
        // As in git, a line that is no pattern matches nothing.
        let _ = rules.add_line(None, &line);
    }
    rules.build().ok()
}

/// Fleet matches base names only, knows no `!`, and takes `name/*` for a folder at any depth.
fn fleet_line(line: &str) -> String {
    match line.trim_end().strip_suffix("/*") {
        _ if line.starts_with('!') => String::new(),
        Some(folder) if !folder.contains('/') => format!("{folder}/"),
        _ if line.contains('/') => String::new(),
        _ => line.into(),
    }
}
