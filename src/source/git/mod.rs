//! Fetching with the real `git`, and keeping a folder at a commit.

mod checkout;
mod remote;
mod repository;

use std::io;
use std::path::PathBuf;

pub use checkout::Checkout;
pub use remote::{Remote, without_credentials};
pub use repository::{Repositories, Repository};

use super::program::ProgramError;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error(transparent)]
    Program(#[from] ProgramError),
    #[error("cannot fetch: {0}")]
    Fetch(String),
    #[error("the repository has no branch, tag or commit {0:?}")]
    NoSuchRef(String),
    #[error("cannot read {0}: {1}")]
    Credential(PathBuf, io::Error),
    #[error("the commit holds an unsafe path, {0:?}")]
    UnsafePath(PathBuf),
    #[error("cannot write to the temporary folder: {0}")]
    Disk(#[from] io::Error),
}
