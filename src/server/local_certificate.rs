//! A certificate for trying driftgate on loopback, outside a cluster.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::tls::CertificateSource;
use crate::cluster::certificate::Certificate;

pub const FOLDER: &str = "certs/local";
const NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Gives the certificate in `folder`, making one if there is none with a third of `lifetime` left.
pub fn provide(folder: &Path, lifetime: Duration) -> io::Result<CertificateSource> {
    let now = SystemTime::now();
    if !read(folder).is_ok_and(|found| found.serves("localhost") && found.time_left(now) > lifetime / 3) {
        write(folder, &Certificate::issue(&NAMES, now, lifetime).map_err(io::Error::other)?)?;
    }
    tracing::info!(ca_file = %folder.join("ca.crt").display(), "using a local certificate");
    Ok(CertificateSource::Files { cert: folder.join("tls.crt"), key: folder.join("tls.key") })
}

fn read(folder: &Path) -> io::Result<Certificate> {
    let text = |name| fs::read_to_string(folder.join(name));
    Ok(Certificate { ca: text("ca.crt")?, cert: text("tls.crt")?, key: text("tls.key")? })
}

fn write(folder: &Path, Certificate { ca, cert, key }: &Certificate) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // The folder may lie in anyone's repository.
    fs::write(folder.join(".gitignore"), "*\n")?;
    fs::write(folder.join("ca.crt"), ca)?;
    fs::write(folder.join("tls.crt"), cert)?;
    // A temporary file is readable by its owner alone from the start.
    let mut key_file = tempfile::NamedTempFile::new_in(folder)?;
    key_file.write_all(key.as_bytes())?;
    key_file.persist(folder.join("tls.key"))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn is_private_and_kept_until_it_is_damaged_or_old() {
        let dir = tempfile::tempdir().unwrap();
        let provided = |days: u64| {
            provide(dir.path(), Duration::from_secs(days * 86_400)).unwrap();
            read(dir.path()).unwrap().cert
        };
        let first = provided(1);
        assert_eq!(fs::metadata(dir.path().join("tls.key")).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(provided(1), first);

        fs::write(dir.path().join("tls.key"), "garbage").unwrap();
        let second = provided(1);
        assert_ne!(second, first);
        assert_ne!(provided(30), second);
    }
}
