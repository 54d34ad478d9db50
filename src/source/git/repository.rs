//! A shallow, bare clone, shared by the sources on one repository.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{GitError, Remote};
use crate::source::program::{ProgramError, Runner};
use crate::source::scratch_folder;

/// A host that sends nothing for this long has hung.
const SILENCE: Duration = Duration::from_secs(15);
const COMMITS_BETWEEN_CLEANUPS: u32 = 50;

/// A git hook that runs driftgate passes these on, and they would point git at its repository.
const INHERITED_VARIABLES: [&str; 7] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];

/// The clones in use.
#[derive(Clone, Default)]
pub struct Repositories(HashMap<Remote, Weak<Mutex<Repository>>>);

impl Repositories {
    pub fn get(&mut self, remote: Remote) -> Arc<Mutex<Repository>> {
        self.0.retain(|_, shared| shared.strong_count() > 0);
        if let Some(shared) = self.0.get(&remote).and_then(Weak::upgrade) {
            return shared;
        }
        let repository = Arc::new(Mutex::new(Repository {
            remote: remote.clone(),
            folder: None,
            refs: HashMap::new(),
            commits_since_cleanup: 0,
        }));
        self.0.insert(remote, Arc::downgrade(&repository));
        repository
    }
}

pub struct Repository {
    remote: Remote,
    /// Made by the first fetch.
    folder: Option<TempDir>,
    refs: HashMap<String, Followed>,
    commits_since_cleanup: u32,
}

/// A ref that some source follows.
struct Followed {
    local_name: String,
    last: Option<Fetched>,
}

/// The outcome of one fetch.
#[derive(Clone)]
pub struct Fetched {
    pub began: Instant,
    pub commit: Result<String, String>,
}

impl Repository {
    /// The commit of `reference`, by a fetch that began at `since` or later.
    pub fn fetch(&mut self, runner: &Runner, reference: &str, since: Instant) -> Fetched {
        let began = Instant::now();
        let local_name = format!("refs/followed/{}", self.refs.len());
        let followed = self.refs.entry(reference.into()).or_insert(Followed { local_name, last: None });
        let (local_name, last) = (followed.local_name.clone(), followed.last.clone());
        let last_commit = match last {
            Some(last) if last.began >= since => return last,
            last => last.and_then(|last| last.commit.ok()),
        };
        let commit = match &last_commit {
            Some(pinned) if looks_like_commit(reference) && pinned.starts_with(reference) => Ok(pinned.clone()),
            _ => self.fetch_commit(runner, reference, &local_name),
        };
        if commit.is_ok() && commit.as_ref().ok() != last_commit.as_ref() {
            self.commits_since_cleanup += 1;
        }
        let commit = commit.map_err(|error| self.remote.redact(&error.to_string()));
        let last = Fetched { began, commit };
        if let Some(followed) = self.refs.get_mut(reference) {
            followed.last = Some(last.clone());
        }
        last
    }

    fn fetch_commit(&mut self, runner: &Runner, reference: &str, local_name: &str) -> Result<String, GitError> {
        self.prepare(runner)?;
        let refspec = format!("+{reference}:{local_name}");
        let fetched = match self.run_fetch(runner, &["--depth=1"], &[&refspec]) {
            Err(GitError::Fetch(why)) if why.contains("does not support shallow") => {
                self.run_fetch(runner, &[], &[&refspec])
            }
            fetched => fetched,
        };
        match fetched {
            Ok(()) => self.resolve(runner, local_name, reference),
            // A short hash cannot be asked for, and some hosts refuse a full one too.
            Err(GitError::Fetch(_)) if looks_like_commit(reference) => {
                let all = ["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"];
                self.run_fetch(runner, &[&format!("--depth={}", i32::MAX)], &all)?;
                let commit = self.resolve(runner, reference, reference)?;
                runner.output(self.git()?.args(["update-ref", local_name, &commit]))?;
                Ok(commit)
            }
            Err(GitError::Fetch(why)) if why.contains("couldn't find remote ref") => {
                Err(GitError::NoSuchRef(reference.into()))
            }
            Err(error) => Err(error),
        }
    }

    /// Makes the clone if there is none, and keeps it from growing without end.
    fn prepare(&mut self, runner: &Runner) -> Result<(), GitError> {
        let exists = |folder: &TempDir| folder.path().join("git/HEAD").exists();
        if !self.folder.as_ref().is_some_and(exists) {
            self.folder = Some(scratch_folder()?);
            runner.output(self.git()?.args(["init", "--quiet", "--bare", "--template="]))?;
        }
        if self.commits_since_cleanup >= COMMITS_BETWEEN_CLEANUPS {
            self.commits_since_cleanup = 0;
            runner.output(self.git()?.args(["gc", "--quiet", "--prune=now"]))?;
        }
        Ok(())
    }

    fn run_fetch(&mut self, runner: &Runner, options: &[&str], refspecs: &[&str]) -> Result<(), GitError> {
        let mut git = self.git()?;
        self.remote.authorize(&mut git, self.folder()?.path())?;
        // Kept as packs, objects arrive with the progress reports that show a live host.
        git.args(["-c", "fetch.unpackLimit=1", "fetch", "--progress", "--no-tags"])
            .args(["--no-auto-gc", "--no-recurse-submodules"])
            .args(options)
            .args(["--", &self.remote.url])
            .args(refspecs);
        match runner.output_unless_silent(&mut git, SILENCE) {
            Ok(_) => Ok(()),
            Err(ProgramError::Failed { complaint, .. }) => Err(GitError::Fetch(without_progress(&complaint))),
            Err(killed) => {
                self.remove_leftovers();
                Err(killed.into())
            }
        }
    }

    /// A killed fetch leaves half a pack, and locks that would fail every later one.
    fn remove_leftovers(&self) {
        let Some(folder) = &self.folder else { return };
        let entries = walkdir::WalkDir::new(folder.path()).into_iter().flatten();
        for entry in entries {
            let name = entry.file_name().to_string_lossy();
            if name.ends_with(".lock") || name.starts_with("tmp_") {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }

    fn resolve(&self, runner: &Runner, name: &str, reference: &str) -> Result<String, GitError> {
        let commit = format!("{name}^{{commit}}");
        match runner.output(self.git()?.args(["rev-parse", "--verify", &commit])) {
            Ok(hash) => Ok(String::from_utf8_lossy(&hash).trim().into()),
            Err(ProgramError::Failed { .. }) => Err(GitError::NoSuchRef(reference.into())),
            Err(error) => Err(error.into()),
        }
    }

    /// A git command in this clone, which never prompts and runs no hook.
    pub(super) fn git(&self) -> Result<Command, GitError> {
        let mut git = Command::new("git");
        for variable in INHERITED_VARIABLES {
            git.env_remove(variable);
        }
        git.arg("--git-dir")
            .arg(self.folder()?.path().join("git"))
            .args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsync=none"])
            .envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0")])
            .envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
        Ok(git)
    }

    fn folder(&self) -> Result<&TempDir, GitError> {
        let missing = || GitError::Disk(std::io::ErrorKind::NotFound.into());
        self.folder.as_ref().ok_or_else(missing)
    }

    pub fn lock(shared: &Mutex<Self>) -> std::sync::MutexGuard<'_, Self> {
        shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn looks_like_commit(reference: &str) -> bool {
    reference.len() >= 7 && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn without_progress(complaint: &str) -> String {
    const NOISE: [&str; 5] = [
        "% (",
        ", done.",
        "remote: Total ",
        "Please make sure you have the correct access rights",
        "and the repository exists.",
    ];
    let lines = complaint.split(['\r', '\n']).map(str::trim);
    let lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.contains(noise)))
        .map(|line| line.trim_start_matches("fatal: "))
        .collect();
    lines.join(" ")
}
