//! A log that goes to a regular file. A write's line is there by the time its review is answered.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Mutex, OnceLock};

use crate::sync::lock;

/// A process has one logger, and so at most one of these.
static FILE: OnceLock<Mutex<BufWriter<File>>> = OnceLock::new();

pub struct LogFile(&'static Mutex<BufWriter<File>>);

impl LogFile {
    pub fn start(file: File) -> Self {
        Self(FILE.get_or_init(|| Mutex::new(BufWriter::new(file))))
    }
}

/// Each write should be one whole line.
impl Write for &LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        lock(self.0).write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        lock(self.0).flush()
    }
}

/// A write's line that may still be in the buffer, until this is dropped. Reviews that are judged together so share
/// one system call.
pub struct PendingLine;

impl Drop for PendingLine {
    fn drop(&mut self) {
        // A full disk must not take the webhook down.
        let _ = FILE.get().map(|file| lock(file).flush());
    }
}
