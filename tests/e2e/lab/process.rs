//! Child processes that end with the test.

use std::fs::File;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Pid, Signal, kill_process};

use super::eventually;

/// A command for which `KUBEBUILDER_ASSETS` comes first on PATH, and git has no personal settings.
pub fn program(name: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let folders = assets.into_iter().chain(std::env::split_paths(&path));
    let mut command = Command::new(name);
    command
        .env("PATH", std::env::join_paths(folders).unwrap())
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        // Tests that run in a pod must not find the cluster around them.
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("POD_NAMESPACE");
    command
}

/// A port below the ephemeral range, so that no outgoing connection takes it before its server does.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    loop {
        let offset = std::process::id().wrapping_mul(211) % 20_000 + TAKEN.fetch_add(1, Ordering::Relaxed);
        let port = 11_000 + (offset % 20_000) as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}

pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts the command, with its output appended to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = File::options().create(true).append(true).open(log).unwrap();
        let spawned = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        let child = spawned.unwrap_or_else(|error| {
            panic!("cannot start {:?}, which scripts/test provides: {error}", command.get_program())
        });
        Self { child, log: log.to_owned() }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    /// Like [`eventually`], but fails at once if the process exits.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut() -> bool) {
        eventually(what, || {
            let exit = self.child.try_wait().unwrap();
            assert!(exit.is_none(), "exited while waiting for {what}: {exit:?}");
            done()
        });
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        eventually("the process to exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    pub fn kill(&mut self) {
        // Either fails only if the process is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- the end of {}", self.log.display());
            for line in &lines[lines.len().saturating_sub(12)..] {
                eprintln!("{line:.500}");
            }
        }
    }
}
