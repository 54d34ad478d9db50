//! A private HTTPS host on loopback, for the lab's repository and for charts.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::http::{Request, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::lab::{Lab, program};

pub const USER: &str = "robot";

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Up,
    /// It closes every connection.
    Gone,
    /// It takes requests and never answers.
    Hanging,
}

pub struct State {
    pub token: String,
    pub health: Health,
    pub fetches: usize,
}

/// It serves `/repo` by git's smart protocol, and any other path as a file in the lab's folder.
/// A file's headers are in `<file>.headers`, which is enough for an OCI registry. Only `/public` needs no token.
pub struct Host {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl Host {
    pub fn start(lab: &Lab, token: &str) -> Self {
        let certificate = CertificateDer::from_pem_file(&lab.identity.cert).unwrap();
        let key = PrivateKeyDer::from_pem_file(&lab.identity.key).unwrap();
        let provider = Arc::clone(rustls::crypto::CryptoProvider::get_default().unwrap());
        let tls = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key);
        let tls = TlsAcceptor::from(Arc::new(tls.unwrap()));
        let state = Arc::new(Mutex::new(State { token: token.into(), health: Health::Up, fetches: 0 }));
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        runtime.spawn(serve(listener, tls, lab.dir().into(), Arc::clone(&state)));
        Self { url, state, _runtime: runtime }
    }

    pub fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A source on this host, with the token in the lab's file `token`.
    pub fn source(&self, lab: &Lab, interval: &str) -> serde_json::Value {
        let token_file = lab.write("token", format!("{}\n", self.state().token));
        serde_json::json!({
            "repo": format!("{}/repo", self.url),
            "interval": interval,
            "credentials": {"username": USER, "tokenFile": token_file, "caFile": lab.authority.file},
        })
    }
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, root: PathBuf, state: Arc<Mutex<State>>) {
    while let Ok((connection, _)) = listener.accept().await {
        if state.lock().unwrap().health == Health::Gone {
            continue;
        }
        let (tls, root, state) = (tls.clone(), root.clone(), Arc::clone(&state));
        tokio::spawn(async move {
            if let Ok(stream) = tls.accept(connection).await {
                let service = service_fn(|request| answer(request, root.clone(), Arc::clone(&state)));
                let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            }
        });
    }
}

async fn answer(request: Request<Incoming>, root: PathBuf, state: Arc<Mutex<State>>) -> http::Result<Response<Body>> {
    if state.lock().unwrap().health == Health::Hanging {
        std::future::pending::<()>().await;
    }
    let login = BASE64_STANDARD.encode(format!("{USER}:{}", state.lock().unwrap().token));
    let is_known = request.headers().get("authorization").is_some_and(|given| *given == format!("Basic {login}"));
    if !is_known && !request.uri().path().starts_with("/public/") {
        return Response::builder().status(401).header("www-authenticate", "Basic realm=\"lab\"").body(Body::empty());
    }
    let path = request.uri().path();
    if path == "/repo/info/refs" {
        state.lock().unwrap().fetches += 1;
    }
    if path.starts_with("/repo/") {
        return git_backend(request, root).await;
    }
    let headers = std::fs::read_to_string(root.join(format!("{}.headers", &path[1..]))).unwrap_or_default();
    match std::fs::read(root.join(&path[1..])) {
        Ok(file) => with_headers(&headers).body(file.into()),
        Err(_) if path == "/v2/" => Response::builder().body(Body::empty()),
        Err(_) => Response::builder().status(404).body(Body::empty()),
    }
}

fn with_headers(lines: &str) -> http::response::Builder {
    let headers = lines.lines().filter_map(|line| line.split_once(": "));
    headers.fold(Response::builder(), |response, (name, value)| response.header(name, value))
}

async fn git_backend(request: Request<Incoming>, root: PathBuf) -> http::Result<Response<Body>> {
    let (request, body) = request.into_parts();
    let header = |name| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let mut backend = tokio::process::Command::from(program("git"))
        .arg("http-backend")
        .env("GIT_PROJECT_ROOT", root)
        .envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", request.method.as_str()),
            ("PATH_INFO", request.uri.path()),
            ("QUERY_STRING", request.uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("GIT_PROTOCOL", header("git-protocol")),
        ])
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let body = to_bytes(Body::new(body), usize::MAX).await.unwrap_or_default();
    backend.stdin.take().unwrap().write_all(&body).await.unwrap();
    let output = backend.wait_with_output().await.unwrap().stdout;

    let (head, body) = output.split_at(memchr::memmem::find(&output, b"\r\n\r\n").unwrap() + 4);
    with_headers(str::from_utf8(head).unwrap()).body(body.to_vec().into())
}
