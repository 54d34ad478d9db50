//! Running the real `kustomize`, after following its references to see that none leaves the source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::declare::without_lines;
use super::folder::Folder;
use super::plan::Uses;
use super::unit::{Context, Failure};
use super::{complaint, sops};
use crate::object::{Document, read_documents};
use crate::policy::SourceSpec;
use crate::source::scratch_folder;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The name under which Fleet hands a chart's output to a kustomization.
const CHART_OUTPUT: &str = "fleet-manifests.yaml";

// Keys are in lower case, since kustomize takes them in any.
const RESOURCE_KEYS: [&str; 3] = ["resources", "bases", "components"];
/// They name configurations of built-in plugins, which can name any further file.
const PLUGIN_KEYS: [&str; 3] = ["generators", "transformers", "validators"];
/// They hold no path. Any other text is taken for one, so that a new field opens no way out.
const PATHLESS_KEYS: [&str; 20] = [
    "annotations",
    "commonannotations",
    "commonlabels",
    "images",
    "kind",
    "labels",
    "literals",
    "metadata",
    "name",
    "nameprefix",
    "namespace",
    "namesuffix",
    "options",
    "patch",
    "replicas",
    "source",
    "sourcevalue",
    "target",
    "targets",
    "vars",
];

#[derive(Hash, Default)]
pub struct Build {
    folder: PathBuf,
    /// Every file that the build may read.
    pub files: Vec<PathBuf>,
    /// Some file lies outside its kustomization's folder, which Flux allows.
    loads_from_afar: bool,
    has_plugins: bool,
    has_remote_bases: bool,
}

struct Walk<'a> {
    folder: &'a Folder,
    allows_remote_bases: bool,
    build: Build,
    uses: &'a mut Uses,
    visited: BTreeSet<PathBuf>,
    pending: Vec<PathBuf>,
}

impl Build {
    /// Adds to `uses` all that it can, even if it fails.
    pub fn plan(folder: &Folder, spec: &SourceSpec, path: &Path, uses: &mut Uses) -> Result<Self, Failure> {
        let mut walk = Walk {
            folder,
            allows_remote_bases: spec.kustomize.remote_bases || !folder.is_fetched(),
            build: Self { folder: path.into(), ..Self::default() },
            uses,
            visited: BTreeSet::new(),
            pending: vec![path.into()],
        };
        let mut outcome = Ok(());
        while let Some(next) = walk.pending.pop() {
            if walk.visited.insert(next.clone()) {
                outcome = outcome.and(walk.visit(&next));
            }
        }
        if walk.build.has_plugins {
            for visited in &walk.visited {
                walk.build.files.extend(folder.files_under(visited)?);
            }
        }
        walk.build.files.sort();
        walk.build.files.dedup();
        outcome.map(|()| walk.build)
    }

    pub fn run(&self, context: Context, remarks: &mut Vec<Failure>) -> Result<Vec<Document>, Failure> {
        let mut documents = self.run_in(context, &self.folder, context.folder.top())?;
        sops::forget_generated_names(&mut documents, remarks);
        Ok(documents)
    }

    /// Builds a copy that has `manifests` as its first resource.
    pub fn run_on(&self, context: Context, manifests: &[u8]) -> Result<Vec<Document>, Failure> {
        let scratch = scratch_folder()?;
        let copy_of = |path: &Path| scratch.path().join(path.strip_prefix("/").unwrap_or(path));
        for file in &self.files {
            super::helm::copy(file, &copy_of(file))?;
        }
        let file = kustomization_in(&self.folder).unwrap_or_default();
        let mut kustomization = context.folder.settings(&file)?;
        let mut resources = kustomization["resources"].as_array().cloned().unwrap_or_default();
        if !resources.contains(&CHART_OUTPUT.into()) {
            resources.insert(0, CHART_OUTPUT.into());
        }
        kustomization.as_object_mut().map(|fields| fields.insert("resources".into(), resources.into()));
        fs::write(copy_of(&file), kustomization.to_string())?;
        fs::write(copy_of(&self.folder).join(CHART_OUTPUT), manifests)?;
        self.run_in(context, &copy_of(&self.folder), &copy_of(context.folder.top()))
    }

    fn run_in(&self, context: Context, path: &Path, top: &Path) -> Result<Vec<Document>, Failure> {
        let is_vetted = !context.folder.is_fetched() || !(self.has_plugins || self.has_remote_bases);
        let restrictor = if self.loads_from_afar && is_vetted { "None" } else { "RootOnly" };
        let mut kustomize = Command::new("kustomize");
        kustomize.current_dir(path).args(["build", &format!("--load-restrictor=LoadRestrictions{restrictor}"), "."]);
        kustomize.env("GIT_TERMINAL_PROMPT", "0");
        if context.folder.is_fetched() {
            kustomize.env("GIT_ALLOW_PROTOCOL", if self.has_remote_bases { "https:http:ssh" } else { "none" });
        }
        let output = context.runner.output(&mut kustomize).map_err(|error| {
            let failure = complaint::failure(error, &[top]);
            if self.has_remote_bases { failure.that_may_pass() } else { failure }
        })?;
        read_output(&output)
    }
}

/// Reads what a renderer printed, whose lines are those of no file.
pub fn read_output(output: &[u8]) -> Result<Vec<Document>, Failure> {
    let unreadable = |error| Failure::broken(format!("the rendered output is not readable: {error}"));
    read_documents(output).map(without_lines).map_err(unreadable)
}

fn kustomization_in(path: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| path.join(name)).find(|file| file.exists())
}

impl Walk<'_> {
    fn visit(&mut self, path: &Path) -> Result<(), Failure> {
        let missing = || Failure::broken(format!("{} holds no kustomization.yaml", self.folder.name(path)));
        let file = kustomization_in(path).ok_or_else(missing)?;
        self.build.files.push(file.clone());
        self.uses.insert(file.clone());
        let kustomization = self.folder.settings(&file)?;

        let mut outcome = Ok(());
        for (key, value) in kustomization.as_object().into_iter().flatten() {
            // Go folds case by Unicode's rules, under which `ſ` is an `s`.
            let key = key.to_uppercase().to_lowercase();
            let is_plugin = PLUGIN_KEYS.contains(&key.as_str());
            let is_resource = is_plugin || RESOURCE_KEYS.contains(&key.as_str());
            let mut texts = Vec::new();
            possible_paths(&key, value, &mut texts);
            self.build.has_plugins |= is_plugin && !texts.is_empty();
            if key.starts_with("helmchart") && !texts.is_empty() {
                outcome = outcome.and(Err(Failure::not_covered("`helmCharts` needs a plugin, and plugins are off")));
            }
            for text in texts {
                let is_remote = if is_resource { is_remote_resource(text) } else { is_remote_file(&key, text) };
                let vetted = if is_remote { self.vet_address(text) } else { Ok(()) };
                outcome = outcome.and(vetted.and_then(|()| self.follow(path, text, is_resource)));
            }
        }
        outcome.map_err(|failure| failure.in_file(self.folder.name(&file)))?;
        if path == self.build.folder && kustomization["kind"] == "Component" {
            return Err(Failure::skipped("it is a component that no overlay uses"));
        }
        Ok(())
    }

    fn vet_address(&mut self, text: &str) -> Result<(), Failure> {
        self.build.has_remote_bases = true;
        if text.to_ascii_lowercase().contains("file://") && self.folder.is_fetched() {
            Err(Failure::broken("a file:// address is outside the repository"))
        } else if !self.allows_remote_bases {
            Err(Failure::not_covered("it loads from a URL, and the source does not set kustomize.remoteBases"))
        } else {
            Ok(())
        }
    }

    fn follow(&mut self, from: &Path, text: &str, is_resource: bool) -> Result<(), Failure> {
        // A generator's file may be written as `key=path`.
        let after_key = text.split_once('=').map(|(_, path)| path).filter(|_| !is_resource);
        for written in std::iter::once(text).chain(after_key) {
            let Some(target) = self.folder.resolve(from, written)? else { continue };
            if !target.is_dir() {
                self.build.loads_from_afar |= !target.starts_with(from);
                self.build.files.push(target.clone());
            } else if is_resource {
                self.pending.push(target.clone());
            } else {
                continue;
            }
            self.uses.insert(target);
        }
        Ok(())
    }
}

fn possible_paths<'a>(key: &str, value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        _ if PATHLESS_KEYS.contains(&key.to_ascii_lowercase().as_str()) => {}
        Value::String(text) => found.push(text),
        Value::Array(entries) => entries.iter().for_each(|entry| possible_paths(key, entry, found)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| possible_paths(key, field, found)),
        _ => {}
    }
}

/// The forms that kustomize takes for a URL or a git repository.
fn is_remote_resource(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let first_part = text.split('/').next().unwrap_or_default();
    let is_scp_like = first_part.contains('@') && (first_part.contains(':') || text.contains('/'));
    // A plugin's configuration may be written in place.
    let is_inline = text.starts_with('{') || first_part.contains(char::is_whitespace);
    !is_inline
        && (is_url(&text)
            || first_part.ends_with(':')
            || is_scp_like
            || text.starts_with("git::")
            || first_part.starts_with("github.com"))
}

/// Where one file is wanted, kustomize takes a URL but no git repository.
fn is_remote_file(key: &str, text: &str) -> bool {
    let after_key = text.split_once('=').filter(|_| key.ends_with("generator"));
    is_url(text) || after_key.is_some_and(|(_, path)| is_url(path))
}

fn is_url(text: &str) -> bool {
    let Some((scheme, rest)) = text.trim_start().split_once(':') else { return false };
    let is_scheme = scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    is_scheme && (rest.starts_with('/') || ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)))
}
