//! Stopping in two stages, so that no write meets a closed port.

use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Shutdown {
    /// Readiness fails, but reviews are still answered while the Service stops routing here.
    pub leaving: CancellationToken,
    /// The listeners close.
    pub closing: CancellationToken,
}

impl Shutdown {
    /// SIGTERM puts `delay` between the stages. SIGINT, or a second signal, does not wait.
    pub fn on_signals(delay: Duration) -> std::io::Result<Self> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let closing = CancellationToken::new();
        let shutdown = Self { leaving: closing.child_token(), closing };

        let Self { leaving, closing } = shutdown.clone();
        tokio::spawn(async move {
            let terminated = async {
                terminate.recv().await;
                tracing::info!(?delay, "no longer ready, and stopping after a delay");
                leaving.cancel();
                let _ = tokio::time::timeout(delay, terminate.recv()).await;
            };
            tokio::select! {
                () = terminated => {}
                _ = interrupt.recv() => {}
            }
            closing.cancel();
        });
        Ok(shutdown)
    }
}
