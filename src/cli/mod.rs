//! The commands and their output.

/// Runs the command that the process's arguments name.
pub fn run() -> std::process::ExitCode {
    std::process::ExitCode::SUCCESS
}
