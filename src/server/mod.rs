//! The HTTPS server: routes, TLS, limits, metrics and shutdown.

mod admission;
mod deadline;
mod exposition;
mod limits;
mod listener;
pub mod local_certificate;
mod log_file;
mod log_queue;
mod logged_write;
mod metrics;
mod routes;
mod shared;
mod shutdown;
pub mod tls;

use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::OptionFuture;

pub use listener::BindError;
use listener::Listener;
pub use log_file::LogFile;
pub use log_queue::LogQueue;
pub use logged_write::{JSON_MEMBERS_FIELD, LoggedFinding, LoggedWrite};
pub use metrics::{Metrics, ScanSummary};
pub use shared::Server;
pub use shutdown::Shutdown;

impl Server {
    /// Serves HTTPS, and optionally the probes and metrics over plain HTTP, until the shutdown is over.
    pub async fn run(self, address: SocketAddr, monitoring: Option<SocketAddr>) -> Result<(), BindError> {
        let secure = Listener::bind(address, Some(Arc::clone(&self.tls))).await?;
        let plain = OptionFuture::from(monitoring.map(|address| Listener::bind(address, None))).await.transpose()?;
        let server = Arc::new(self);
        tokio::join!(secure.serve(&server), OptionFuture::from(plain.map(|plain| plain.serve(&server))));
        Ok(())
    }
}
