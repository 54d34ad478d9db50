//! A scratch git repository with one branch, `main`.

use std::path::{Path, PathBuf};

use super::{Outcome, program, write_file};

pub struct Repo {
    path: PathBuf,
}

impl Repo {
    pub fn init(path: PathBuf) -> Self {
        std::fs::create_dir_all(&path).unwrap();
        let repo = Self { path };
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo.git(&["config", "user.name", "lab"]);
        repo.git(&["config", "user.email", "lab@lab.example"]);
        repo.commit();
        repo
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path.display())
    }

    /// Writes a file without committing it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        write_file(self.path.join(name), content)
    }

    pub fn remove(&self, name: &str) {
        std::fs::remove_file(self.path.join(name)).unwrap();
    }

    /// Commits everything, and gives the commit's full hash.
    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Runs git, which must succeed, and gives its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let outcome = Outcome::of(program("git").current_dir(&self.path).args(args), "");
        outcome.assert_success().stdout.trim().to_owned()
    }
}
