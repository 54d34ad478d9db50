//! The steps by which one certificate replaces another with no handshake failing.
//!
//! The next CA is trusted before its certificate is served, and the previous CA until every replica
//! has moved on.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use k8s_openapi::ByteString;

use super::certificate::Certificate;

/// What the shared Secret holds.
#[derive(Clone, PartialEq, Eq)]
pub struct Rotation {
    pub current: Certificate,
    pub next: Option<Certificate>,
    pub previous_ca: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    IssueNext,
    ServeNext,
    DropPrevious,
}

impl Rotation {
    pub fn new(current: Certificate) -> Self {
        Self { current, next: None, previous_ca: None }
    }

    /// Every CA that the API server must trust for now.
    pub fn ca_bundle(&self) -> String {
        let next = self.next.as_ref().map(|next| &next.ca);
        [self.previous_ca.as_ref(), Some(&self.current.ca), next].into_iter().flatten().map(String::as_str).collect()
    }

    /// `settled` says that this state has been in the webhook configurations for a whole overlap.
    pub fn due(&self, now: SystemTime, lifetime: Duration, settled: bool) -> Option<Step> {
        let time_left = self.current.time_left(now);
        if self.next.is_some() {
            (settled || time_left.is_zero()).then_some(Step::ServeNext)
        } else if time_left < lifetime / 3 {
            Some(Step::IssueNext)
        } else {
            (settled && self.previous_ca.is_some()).then_some(Step::DropPrevious)
        }
    }

    pub fn serve_next(&mut self) {
        if let Some(next) = self.next.take() {
            self.previous_ca = Some(std::mem::replace(&mut self.current, next).ca);
        }
    }

    /// `None` if the Secret's data holds no certificate for `name`.
    pub fn from_data(data: &BTreeMap<String, ByteString>, name: &str) -> Option<Self> {
        let text = |key: &str| String::from_utf8(data.get(key)?.0.clone()).ok();
        let certificate = |[ca, cert, key]: [&str; 3]| {
            Some(Certificate { ca: text(ca)?, cert: text(cert)?, key: text(key)? }).filter(|found| found.serves(name))
        };
        Some(Self {
            current: certificate(CURRENT_KEYS)?,
            next: certificate(NEXT_KEYS),
            previous_ca: text(PREVIOUS_CA_KEY),
        })
    }

    pub fn to_data(&self) -> BTreeMap<String, ByteString> {
        let certificates = [(CURRENT_KEYS, Some(&self.current)), (NEXT_KEYS, self.next.as_ref())];
        certificates
            .into_iter()
            .filter_map(|(keys, held)| held.map(|Certificate { ca, cert, key }| keys.into_iter().zip([ca, cert, key])))
            .flatten()
            .chain(self.previous_ca.iter().map(|ca| (PREVIOUS_CA_KEY, ca)))
            .map(|(key, pem)| (key.to_owned(), ByteString(pem.clone().into_bytes())))
            .collect()
    }
}

const CURRENT_KEYS: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];
const NEXT_KEYS: [&str; 3] = ["next-ca.crt", "next-tls.crt", "next-tls.key"];
const PREVIOUS_CA_KEY: &str = "previous-ca.crt";

#[cfg(test)]
mod tests {
    use super::*;

    const LIFETIME: Duration = Duration::from_secs(90 * 86_400);

    fn day(number: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs((1000 + number) * 86_400)
    }

    fn issued_on(number: u64) -> Certificate {
        Certificate::issue(&["gate.example"], day(number), LIFETIME).unwrap()
    }

    #[test]
    fn both_authorities_are_trusted_on_either_side_of_the_switch() {
        let (old, new) = (issued_on(0), issued_on(61));
        let both = old.ca.clone() + &new.ca;
        let mut rotation = Rotation::new(old);
        assert_eq!(rotation.due(day(59), LIFETIME, true), None);
        assert_eq!(rotation.due(day(61), LIFETIME, false), Some(Step::IssueNext));

        rotation.next = Some(new.clone());
        assert_eq!(rotation.ca_bundle(), both);
        assert_eq!(rotation.due(day(61), LIFETIME, false), None);
        assert_eq!(rotation.due(day(61), LIFETIME, true), Some(Step::ServeNext));

        rotation.serve_next();
        assert!(rotation.current == new);
        assert_eq!(rotation.ca_bundle(), both);
        assert_eq!(rotation.due(day(61), LIFETIME, false), None);
        assert_eq!(rotation.due(day(61), LIFETIME, true), Some(Step::DropPrevious));
    }

    #[test]
    fn an_expired_certificate_waits_for_no_overlap() {
        let rotation = Rotation { next: Some(issued_on(100)), ..Rotation::new(issued_on(0)) };
        assert_eq!(rotation.due(day(100), LIFETIME, false), Some(Step::ServeNext));
    }

    #[test]
    fn survives_the_secret() {
        let rotation = Rotation { current: issued_on(1), next: Some(issued_on(2)), previous_ca: Some(issued_on(0).ca) };
        assert!(Rotation::from_data(&rotation.to_data(), "gate.example") == Some(rotation.clone()));
        assert!(Rotation::from_data(&rotation.to_data(), "moved.example").is_none());
        assert!(Rotation::from_data(&BTreeMap::new(), "gate.example").is_none());
    }
}
