//! Accepting connections, bounding them, and draining them.
//!
//! HTTP/1.1 only: it is what the API server speaks to a webhook behind a Service.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::TryFutureExt;
use http::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

use super::Server;
use super::limits::{HEAD_BYTES, IDLE_TIMEOUT, MAX_CONNECTIONS, REQUEST_TIMEOUT};
use super::routes::{self, Port};
use super::tls::Tls;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {0}: {1}")]
pub struct BindError(SocketAddr, io::Error);

pub struct Listener {
    socket: TcpListener,
    tls: Option<Arc<Tls>>,
}

impl Listener {
    pub async fn bind(address: SocketAddr, tls: Option<Arc<Tls>>) -> Result<Self, BindError> {
        let socket = TcpListener::bind(address).await.map_err(|error| BindError(address, error))?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        tracing::info!(url = format!("{scheme}://{}", socket.local_addr().unwrap_or(address)), "listening");
        Ok(Self { socket, tls })
    }

    /// Serves until the shutdown closes the listeners, and then finishes the requests under way.
    pub async fn serve(self, server: &Arc<Server>) {
        let connections = GracefulShutdown::new();
        let mut refusing = false;
        while let Some(accepted) = server.shutdown.closing.run_until_cancelled(self.socket.accept()).await {
            let full = connections.count() >= MAX_CONNECTIONS;
            if full && !refusing {
                tracing::warn!(limit = MAX_CONNECTIONS, "refusing connections past the limit");
            }
            refusing = full;
            match accepted {
                Ok(_) if full => {}
                Ok((stream, peer)) => {
                    let connection = Connection { server: Arc::clone(server), watcher: connections.watcher() };
                    let served = connection.open(stream, self.tls.clone());
                    tokio::spawn(served.inspect_err(move |error| tracing::debug!(%peer, %error, "connection failed")));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_RETRY).await;
                }
            }
        }

        drop(self.socket);
        if timeout(DRAIN_TIMEOUT, connections.shutdown()).await.is_err() {
            tracing::warn!("some requests did not finish in time");
        }
    }
}

struct Connection {
    server: Arc<Server>,
    watcher: Watcher,
}

impl Connection {
    async fn open(self, stream: TcpStream, tls: Option<Arc<Tls>>) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let has_asked = AtomicBool::new(false);
        let served = async {
            match tls {
                Some(tls) => self.answer(tls.accept(stream).await?, Port::Https, &has_asked).await,
                None => self.answer(stream, Port::Plain, &has_asked).await,
            }
        };
        // Only a client that has sent a request earns the long idle timeout.
        let mut served = std::pin::pin!(served);
        match timeout(REQUEST_TIMEOUT, &mut served).await {
            Err(_) if has_asked.load(Ordering::Relaxed) => served.await,
            ended => ended?,
        }
    }

    async fn answer(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
        port: Port,
        has_asked: &AtomicBool,
    ) -> io::Result<()> {
        let server = &self.server;
        let service = service_fn(|request| async move {
            has_asked.store(true, Ordering::Relaxed);
            let mut response = routes::answer(server, port, request).await;
            // Closing an idle connection later would race with the client's next request on it.
            if server.shutdown.leaving.is_cancelled() {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_TIMEOUT)
            .max_buf_size(HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        self.watcher.watch(connection).await.map_err(io::Error::other)
    }
}
