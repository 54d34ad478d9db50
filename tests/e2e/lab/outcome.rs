//! What a command or a request came to.

use std::io::{Seek, Write};
use std::process::Command;

#[derive(Debug)]
pub struct Outcome {
    /// The exit code. `None` if a signal ended the command.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs the command to its end, with `input` as its standard input.
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let output = command.stdin(stdin).output().unwrap_or_else(|error| {
            panic!("cannot start {:?}, which scripts/test provides: {error}", command.get_program())
        });
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Whether driftgate refused the write, as opposed to any other failure.
    pub fn denied(&self) -> bool {
        !self.succeeded() && self.stderr.contains("denied the request: driftgate:")
    }

    pub fn warned(&self) -> bool {
        self.succeeded() && self.stderr.contains("driftgate:")
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// It succeeded, with or without warnings.
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert!(self.succeeded(), "expected success: {self:#?}");
        self
    }

    /// It succeeded, and driftgate said nothing.
    #[track_caller]
    pub fn assert_allowed(&self) -> &Self {
        assert!(self.succeeded() && !self.warned(), "expected a silent pass: {self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_warned(&self, texts: &[&str]) -> &Self {
        assert!(self.warned(), "expected a warning: {self:#?}");
        self.assert_says(texts)
    }

    #[track_caller]
    pub fn assert_denied(&self, texts: &[&str]) -> &Self {
        assert!(self.denied(), "expected a denial: {self:#?}");
        self.assert_says(texts)
    }

    #[track_caller]
    pub fn assert_says(&self, texts: &[&str]) -> &Self {
        for text in texts {
            assert!(self.says(text), "expected {text:?}: {self:#?}");
        }
        self
    }

    #[track_caller]
    pub fn assert_hides(&self, texts: &[&str]) -> &Self {
        for text in texts {
            assert!(!self.says(text), "expected no {text:?}: {self:#?}");
        }
        self
    }

    fn says(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}
