//! A plain axum webhook that reads the review's uid and allows. It is this program, run again.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::post;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::Deserialize;

use crate::lab::{Lab, Process, free_port};

pub const COMMAND: &str = "serve-baseline";
/// It stops by itself, should the benchmark die.
const LIFETIME: Duration = Duration::from_mins(15);

/// The process and its port.
pub fn start(lab: &Lab) -> (Process, u16) {
    let port = free_port();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([COMMAND, &port.to_string()]).arg(&lab.identity.cert).arg(&lab.identity.key);
    let mut process = Process::spawn(&mut command, &lab.dir().join("baseline.log"));
    process.wait_until("the baseline", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    (process, port)
}

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: &'a str,
}

async fn allow(body: bytes::Bytes) -> ([(&'static str, &'static str); 1], String) {
    let uid = serde_json::from_slice::<Review>(&body).unwrap().request.uid;
    let answer = format!(
        r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{{"uid":"{uid}","allowed":true}}}}"#
    );
    ([("content-type", "application/json")], answer)
}

#[tokio::main]
pub async fn serve(port: &str, cert: &str, key: &str) {
    crate::lab::use_ring();
    let chain = CertificateDer::pem_file_iter(cert).unwrap().map(Result::unwrap).collect();
    let key = PrivateKeyDer::from_pem_file(key).unwrap();
    let provider = Arc::clone(rustls::crypto::CryptoProvider::get_default().unwrap());
    let config = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(chain, key).unwrap();
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let routes = Router::new().route("/validate", post(allow)).route("/mutate", post(allow));
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await.unwrap();
    let accept = async {
        while let Ok((stream, _)) = listener.accept().await {
            let (tls, service) = (tls.clone(), TowerToHyperService::new(routes.clone()));
            tokio::spawn(async move {
                stream.set_nodelay(true).ok()?;
                let stream = TokioIo::new(tls.accept(stream).await.ok()?);
                hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await.ok()
            });
        }
    };
    let _ = tokio::time::timeout(LIFETIME, accept).await;
}
