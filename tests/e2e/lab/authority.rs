//! Throwaway certificates.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::write_file;

pub struct Authority {
    /// The CA's certificate, as PEM.
    pub file: PathBuf,
    issuer: CertifiedIssuer<'static, KeyPair>,
}

/// The PEM files of a certificate and its key.
#[derive(Debug, Clone)]
pub struct Identity {
    pub cert: PathBuf,
    pub key: PathBuf,
}

impl Authority {
    pub fn new(dir: &Path, name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Self { file: write_file(dir.join(format!("{name}.crt")), issuer.pem()), issuer }
    }

    /// Writes `<name>.crt` and `<name>.key` beside the CA, for 127.0.0.1 and localhost.
    pub fn issue(&self, name: &str) -> Identity {
        let mut params = CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        let key = KeyPair::generate().unwrap();
        let cert = params.signed_by(&key, &self.issuer).unwrap();
        Identity {
            cert: write_file(self.file.with_file_name(format!("{name}.crt")), cert.pem()),
            key: write_file(self.file.with_file_name(format!("{name}.key")), key.serialize_pem()),
        }
    }

    /// TLS over a connection to localhost, for requests that no HTTP client would send.
    pub fn secure(&self, stream: TcpStream) -> impl Read + Write + use<> {
        let connection = rustls::ClientConnection::new(self.client_config(), "localhost".try_into().unwrap()).unwrap();
        rustls::StreamOwned::new(connection, stream)
    }

    pub fn client_config(&self) -> Arc<rustls::ClientConfig> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.issuer.der().clone()).unwrap();
        let provider = Arc::clone(rustls::crypto::CryptoProvider::get_default().unwrap());
        let config =
            rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        Arc::new(config.with_root_certificates(roots).with_no_client_auth())
    }

    /// An HTTPS client that trusts this CA alone.
    pub fn client(&self) -> reqwest::blocking::ClientBuilder {
        let root = reqwest::Certificate::from_der(self.issuer.der()).unwrap();
        reqwest::blocking::Client::builder().no_proxy().tls_certs_only([root])
    }
}
