//! A folder that holds a commit's files, and no link that leads out of it.
//!
//! `git checkout` would run the user's filters, write any link, and hash every recent file again.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, Read, Seek, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;

use super::{GitError, Repository};
use crate::object::{Notice, NoticeKind};
use crate::source::program::Runner;
use crate::source::render::{is_ignore_file, is_marker};
use crate::source::scratch_folder;

const MAX_CHECKOUT_MIB: u64 = 1024;
const MAX_LINK_BYTES: u64 = 4096;

pub struct Checkout {
    _folder: TempDir,
    root: PathBuf,
    /// The blob of each regular file, by its path.
    files: HashMap<OsString, Vec<u8>>,
    links: Vec<PathBuf>,
    /// Counts updates. Files take it as their time, so no clock is too coarse to show a change.
    generation: u64,
}

/// A line of `git ls-tree`.
struct Entry<'a> {
    kind: EntryKind,
    blob: &'a [u8],
    path: &'a Path,
}

#[derive(PartialEq)]
enum EntryKind {
    File,
    Link,
    Submodule,
}

impl Checkout {
    pub fn new() -> Result<Self, GitError> {
        let folder = scratch_folder()?;
        let root = folder.path().canonicalize()?.join("tree");
        fs::create_dir(&root)?;
        Ok(Self { _folder: folder, root, files: HashMap::new(), links: Vec::new(), generation: 0 })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Writes what changed under `path`, or anywhere if rendering may look beyond `path`.
    /// Returns what under `path` was left out. After an error the checkout is of no more use.
    pub fn update(
        &mut self,
        repository: &Repository,
        runner: &Runner,
        commit: &str,
        path: &Path,
        everything: bool,
    ) -> Result<Vec<Notice>, GitError> {
        let listing = runner.output(repository.git()?.args(["ls-tree", "-r", "-z", commit]))?;
        let mut entries = parse_listing(&listing)?;
        let concerns_path = |entry: &Entry| entry.path.starts_with(path) || path.starts_with(entry.path);
        let reaches_beyond = |entry: &Entry| entry.kind == EntryKind::Link || is_marker(entry.path);
        if !everything && !entries.iter().any(|entry| concerns_path(entry) && reaches_beyond(entry)) {
            entries.retain(|entry| concerns_path(entry) || is_ignore_file(entry.path));
        }

        self.generation += 1;
        self.remove_outdated(&entries)?;
        let links = self.write_missing(repository, runner, &entries)?;
        let escaping = self.make_links(links)?;

        let left_out = entries.iter().filter_map(|entry| match entry.kind {
            EntryKind::Submodule => Some((entry, "submodules are not fetched")),
            EntryKind::Link if !escaping.contains(entry.path) => None,
            EntryKind::Link => Some((entry, "the link leads to nothing in the repository")),
            EntryKind::File => None,
        });
        let notices = left_out.filter(|(entry, _)| concerns_path(entry));
        let notices = notices.map(|(entry, reason)| Notice {
            kind: NoticeKind::NotCovered,
            file: entry.path.display().to_string(),
            line: None,
            reason: reason.into(),
        });
        Ok(notices.collect())
    }

    /// Also removes every link, so that nothing is written through one.
    fn remove_outdated(&mut self, entries: &[Entry]) -> io::Result<()> {
        let wanted: HashMap<&OsStr, &[u8]> = entries
            .iter()
            .filter(|entry| entry.kind == EntryKind::File)
            .map(|entry| (entry.path.as_os_str(), entry.blob))
            .collect();
        let outdated = self
            .files
            .extract_if(|path, blob| wanted.get(path.as_os_str()) != Some(&blob.as_slice()))
            .map(|(path, _)| PathBuf::from(path));
        for path in self.links.drain(..).chain(outdated) {
            remove_with_empty_parents(&self.root, &path)?;
        }
        Ok(())
    }

    /// Returns the links, with their targets, which are not made yet.
    fn write_missing<'a>(
        &mut self,
        repository: &Repository,
        runner: &Runner,
        entries: &'a [Entry],
    ) -> Result<Vec<(&'a Path, OsString)>, GitError> {
        let missing: Vec<_> = entries
            .iter()
            .filter(|entry| entry.kind != EntryKind::Submodule)
            .filter(|entry| !self.files.contains_key(entry.path.as_os_str()))
            .collect();
        let blobs: Vec<_> = missing.iter().map(|entry| entry.blob).collect();
        let mut request = tempfile::tempfile()?;
        request.write_all(&blobs.join(&b'\n'))?;
        request.rewind()?;

        let mut git = repository.git()?;
        git.args(["cat-file", "--batch=%(objectsize)", "--buffer"]);
        let links = runner.stream(git.stdin(request), |blobs| {
            let (mut links, mut room) = (Vec::new(), MAX_CHECKOUT_MIB << 20);
            for entry in missing {
                let size = read_size(blobs)?;
                room = room
                    .checked_sub(size)
                    .ok_or_else(|| io::Error::other(format!("the files are larger than {MAX_CHECKOUT_MIB} MiB")))?;
                let mut blob = blobs.take(size);
                if let Some(parent) = entry.path.parent() {
                    fs::create_dir_all(self.root.join(parent))?;
                }
                if entry.kind == EntryKind::Link {
                    let mut target = Vec::new();
                    blob.by_ref().take(MAX_LINK_BYTES).read_to_end(&mut target)?;
                    io::copy(&mut blob, &mut io::sink())?;
                    links.push((entry.path, OsString::from_vec(target)));
                } else {
                    self.write_file(entry, &mut blob)?;
                }
                blobs.skip_until(b'\n')?;
            }
            Ok(links)
        });
        Ok(links?)
    }

    fn write_file(&mut self, entry: &Entry, blob: &mut impl Read) -> io::Result<()> {
        let mut file = File::create(self.root.join(entry.path))?;
        io::copy(blob, &mut file)?;
        file.set_modified(UNIX_EPOCH + Duration::from_secs(self.generation))?;
        self.files.insert(entry.path.into(), entry.blob.into());
        Ok(())
    }

    /// Returns the links that dangle or lead outside, which are left out.
    fn make_links<'a>(&mut self, links: Vec<(&'a Path, OsString)>) -> io::Result<HashSet<&'a Path>> {
        // Every link's parent is a real folder by now, so none is made through another.
        let (made, mut left_out): (Vec<_>, Vec<_>) =
            links.into_iter().partition(|(path, target)| symlink(target, self.root.join(path)).is_ok());
        let (inside, outside): (Vec<_>, Vec<_>) = made.into_iter().partition(|(path, _)| {
            let target = self.root.join(path).canonicalize();
            target.is_ok_and(|target| target.starts_with(&self.root))
        });
        for (path, _) in &outside {
            remove_with_empty_parents(&self.root, path)?;
        }
        self.links = inside.into_iter().map(|(path, _)| path.into()).collect();
        left_out.extend(outside);
        Ok(left_out.into_iter().map(|(path, _)| path).collect())
    }
}

fn parse_listing(listing: &[u8]) -> Result<Vec<Entry<'_>>, GitError> {
    let lines = listing.split(|byte| *byte == 0);
    let entries = lines.filter_map(|line| {
        let mut columns = line.splitn(2, |byte| *byte == b'\t');
        let mut fields = columns.next()?.split(|byte| *byte == b' ');
        let kind = match fields.next()? {
            b"120000" => EntryKind::Link,
            b"160000" => EntryKind::Submodule,
            _ => EntryKind::File,
        };
        let (blob, name) = (fields.nth(1)?, columns.next()?);
        let path = Path::new(OsStr::from_bytes(name));
        let mut parts = name.split(|byte| *byte == b'/');
        let is_unsafe = |part: &[u8]| matches!(part, b"" | b"." | b"..") || part.eq_ignore_ascii_case(b".git");
        Some(if parts.any(is_unsafe) { Err(GitError::UnsafePath(path.into())) } else { Ok(Entry { kind, blob, path }) })
    });
    entries.collect()
}

fn read_size(blobs: &mut dyn BufRead) -> io::Result<u64> {
    let mut header = String::new();
    blobs.read_line(&mut header)?;
    let unexpected = |_| io::Error::other(format!("no blob in {header:?}"));
    header.trim().parse().map_err(unexpected)
}

fn remove_with_empty_parents(root: &Path, path: &Path) -> io::Result<()> {
    fs::remove_file(root.join(path))?;
    for parent in path.ancestors().skip(1) {
        if parent.as_os_str().is_empty() || fs::remove_dir(root.join(parent)).is_err() {
            break;
        }
    }
    Ok(())
}
