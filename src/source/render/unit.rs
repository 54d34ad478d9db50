//! A part of a source that is rendered, and fails, as one.

use std::hash::{BuildHasher, Hash, Hasher};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::agreement;
use super::chart_store::ChartStore;
use super::declare::{Declared, Placement, without_lines};
use super::digests::Digests;
use super::folder::{Folder, FolderError};
use super::helm::Release;
use super::kustomize::Build;
use crate::object::{Notice, NoticeKind, ReadError, read_documents};
use crate::policy::{Renderer, SourceSpec};
use crate::source::program::Runner;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub folder: &'a Folder,
    pub spec: &'a SourceSpec,
    pub runner: &'a Runner,
}

pub struct Unit {
    /// The file that defines the unit. It is also its identity from one commit to the next.
    pub name: Arc<str>,
    pub renderer: Renderer,
    pub recipe: Result<Recipe, Failure>,
}

#[derive(Hash)]
pub struct Recipe {
    pub input: Input,
    pub placement: Placement,
    /// What planning found that the unit leaves out.
    pub remarks: Vec<Failure>,
}

#[derive(Hash)]
pub enum Input {
    File(PathBuf),
    Files(Vec<PathBuf>),
    /// Manifests inside another one.
    Embedded {
        file: Arc<str>,
        place: String,
        text: String,
    },
    Kustomization(Box<Build>),
    /// A chart, whose output may then go through a kustomization.
    Chart(Box<Release>, Option<Box<Build>>),
    /// Any of these may be the one that is deployed.
    OneOf(Vec<Recipe>),
}

impl From<Input> for Recipe {
    fn from(input: Input) -> Self {
        Self { input, placement: Placement::default(), remarks: Vec::new() }
    }
}

impl Input {
    /// Every file that rendering may read.
    fn files(&self) -> Vec<&PathBuf> {
        let (first, second): (&[_], &[_]) = match self {
            Self::File(file) => (std::slice::from_ref(file), &[]),
            Self::Files(files) => (files, &[]),
            Self::Embedded { .. } => (&[], &[]),
            Self::Kustomization(build) => (&build.files, &[]),
            Self::Chart(release, build) => (&release.files, build.as_ref().map_or(&[], |build| &build.files)),
            Self::OneOf(recipes) => return recipes.iter().flat_map(|recipe| recipe.input.files()).collect(),
        };
        first.iter().chain(second).collect()
    }
}

impl Unit {
    pub fn folder_name(&self) -> &str {
        self.name.rsplit_once('/').map_or(".", |(folder, _)| folder)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.recipe.iter().flat_map(|recipe| recipe.input.files())
    }

    /// It changes whenever the unit's output may.
    pub fn fingerprint(&self, digests: &mut Digests) -> u64 {
        let mut hasher = digests.hasher.build_hasher();
        self.recipe.hash(&mut hasher);
        for file in self.files() {
            digests.of(file).map_err(|error| error.kind()).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub fn render(&self, context: Context, charts: &ChartStore) -> Result<Declared, Failure> {
        self.follow(self.recipe.as_ref().map_err(Failure::clone)?, context, charts)
    }

    fn follow(&self, recipe: &Recipe, context: Context, charts: &ChartStore) -> Result<Declared, Failure> {
        let mut declared = Declared::default();
        declared.notices.extend(recipe.remarks.iter().map(|remark| remark.clone().into_notice(&self.name)));
        let mut declare = |documents, file: &Arc<str>| declared.add(documents, file, &recipe.placement, context.spec);
        let mut remarks = Vec::new();
        match &recipe.input {
            Input::File(file) => declare(context.folder.documents(file)?, &self.name)?,
            Input::Files(files) => {
                for file in files {
                    declare(context.folder.documents(file)?, &context.folder.name(file).into())?;
                }
            }
            Input::Embedded { file, place, text } => {
                let unreadable = |error| Failure::broken(format!("{place}: {error}")).in_file(&**file);
                declare(without_lines(read_documents(text.as_bytes()).map_err(unreadable)?), file)?;
            }
            Input::Kustomization(build) => declare(build.run(context, &mut remarks)?, &self.name)?,
            Input::Chart(release, build) => {
                let (output, differences) = release.render(context, charts, build.as_deref(), &mut remarks)?;
                let mut placement = Placement { is_chart: true, ..recipe.placement.clone() };
                placement.exclusions.extend(differences.optional);
                declared.allow(differences.possible, &placement);
                for (file, documents) in output {
                    let file = file.map_or_else(|| Arc::clone(&self.name), Arc::from);
                    declared.add(documents, &file, &placement, context.spec)?;
                }
            }
            Input::OneOf(recipes) => {
                let renderings = recipes.iter().map(|recipe| self.follow(recipe, context, charts));
                let agreed = renderings.reduce(|first, next| agreement::of(first?, next?, context.spec.namespace()));
                let agreed = agreed.transpose()?.unwrap_or_default();
                declared.manifests = agreed.manifests;
                declared.possible = agreed.possible;
                declared.notices.extend(agreed.notices);
            }
        }
        declared.notices.extend(remarks.into_iter().map(|remark| remark.into_notice(&self.name)));
        // A large source has thousands of these, most with one manifest.
        declared.manifests.shrink_to_fit();
        Ok(declared)
    }
}

/// Why a unit, or a part of one, gives no objects.
#[derive(Debug, Clone, Hash, PartialEq)]
pub struct Failure {
    pub kind: NoticeKind,
    /// Without one, it is the unit's own file.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub reason: String,
    /// Whether the cause lies outside the files, as with a missing program or a host that is down.
    pub may_pass: bool,
}

impl Failure {
    fn new(kind: NoticeKind, reason: impl ToString) -> Self {
        Self { kind, file: None, line: None, reason: reason.to_string(), may_pass: false }
    }

    pub fn broken(reason: impl ToString) -> Self {
        Self::new(NoticeKind::Broken, reason)
    }

    pub fn not_covered(reason: impl ToString) -> Self {
        Self::new(NoticeKind::NotCovered, reason)
    }

    pub fn skipped(reason: impl ToString) -> Self {
        Self::new(NoticeKind::Skipped, reason)
    }

    pub fn in_file(self, file: impl Into<String>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    pub fn that_may_pass(self) -> Self {
        Self { may_pass: true, ..self }
    }

    pub fn into_notice(self, unit: &str) -> Notice {
        let file = self.file.unwrap_or_else(|| unit.into());
        Notice { kind: self.kind, file, line: self.line, reason: self.reason }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self { line: error.line, ..Self::broken(error) }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::broken(error).that_may_pass()
    }
}

impl From<FolderError> for Failure {
    fn from(error: FolderError) -> Self {
        Self::broken(error)
    }
}
