//! Keeps the replicas' certificate in a Secret, and its CA in the webhook configurations.

use std::time::{Duration, Instant, SystemTime};

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DynamicObject, ObjectMeta, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::certificate::Certificate;
use super::registration::NAME;
use super::replica::Replica;
use super::rotation::{Rotation, Step};

const SECRET: &str = "driftgate-tls";
const POLL_INTERVAL: Duration = Duration::from_secs(5);
const OVERLAP: Duration = Duration::from_secs(300);
const ROUND_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot read or write the Secret {SECRET}: {0}")]
    Secret(kube::Error),
    #[error("cannot keep caBundle current in the webhook configurations: {0}")]
    Publish(#[from] kube::Error),
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] rcgen::Error),
    #[error("the API server did not answer in {ROUND_TIMEOUT:?}")]
    Timeout,
}

pub struct CertificateKeeper {
    replica: Replica,
    dns_name: String,
    lifetime: Duration,
    is_leader: watch::Receiver<bool>,
    serving: watch::Sender<Option<Certificate>>,
    /// The state that the webhook configurations reflect, and since when.
    published: Option<(Rotation, Instant)>,
}

impl CertificateKeeper {
    /// Starts keeping, and gives the certificate to serve.
    pub fn start(
        replica: Replica,
        lifetime: Duration,
        is_leader: watch::Receiver<bool>,
    ) -> watch::Receiver<Option<Certificate>> {
        let (serving, receiver) = watch::channel(None);
        let dns_name = format!("{NAME}.{}.svc", replica.namespace);
        tokio::spawn(Self { replica, dns_name, lifetime, is_leader, serving, published: None }.run());
        receiver
    }

    async fn run(mut self) {
        let mut last_error = None;
        loop {
            let outcome = tokio::time::timeout(ROUND_TIMEOUT, self.round()).await.unwrap_or(Err(Error::Timeout));
            let error = outcome.err().map(|error| error.to_string());
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::error!(error, "certificate upkeep failed, and will be retried");
            }
            last_error = error;
            tokio::time::sleep(POLL_INTERVAL.min(self.lifetime / 60)).await;
        }
    }

    async fn round(&mut self) -> Result<(), Error> {
        // Read before the Secret and patched only at this version, so that a slow replica can never
        // put back an older bundle.
        let configurations = self.webhook_configurations().await;
        let (secret, rotation) = self.load_or_create().await?;
        let published = async { publish(configurations?, &rotation.ca_bundle()).await }.await;
        self.serving.send_replace(Some(rotation.current.clone()));

        let earlier = self.published.take().filter(|(earlier, _)| *earlier == rotation);
        let since = earlier.map_or_else(Instant::now, |(_, since)| since);
        if !published? {
            return Ok(());
        }
        self.published = Some((rotation.clone(), since));
        if *self.is_leader.borrow() {
            self.advance(secret, rotation, since.elapsed() >= OVERLAP.min(self.lifetime / 10)).await?;
        }
        Ok(())
    }

    async fn load_or_create(&self) -> Result<(Secret, Rotation), Error> {
        loop {
            let secret = self.replica.api::<Secret>().get_opt(SECRET).await.map_err(Error::Secret)?;
            let secret = secret.unwrap_or_else(|| Secret {
                metadata: ObjectMeta { name: Some(SECRET.into()), ..ObjectMeta::default() },
                ..Secret::default()
            });
            if let Some(rotation) = secret.data.as_ref().and_then(|data| Rotation::from_data(data, &self.dns_name)) {
                return Ok((secret, rotation));
            }

            // A Secret deleted under running replicas becomes a renewal, with its overlap.
            let fresh = self.issue()?;
            let rotation = match self.serving.borrow().clone() {
                Some(current) => Rotation { next: Some(fresh), ..Rotation::new(current) },
                None => Rotation::new(fresh),
            };
            if self.store(secret, &rotation).await? {
                tracing::info!(secret = SECRET, "made a CA and a serving certificate");
            }
        }
    }

    async fn advance(&self, secret: Secret, mut rotation: Rotation, settled: bool) -> Result<(), Error> {
        let Some(step) = rotation.due(SystemTime::now(), self.lifetime, settled) else {
            return Ok(());
        };
        match step {
            Step::IssueNext => rotation.next = Some(self.issue()?),
            Step::ServeNext => rotation.serve_next(),
            Step::DropPrevious => rotation.previous_ca = None,
        }
        if self.store(secret, &rotation).await? {
            tracing::info!(?step, "renewing the certificate");
        }
        Ok(())
    }

    fn issue(&self) -> Result<Certificate, rcgen::Error> {
        Certificate::issue(&[&self.dns_name], SystemTime::now(), self.lifetime)
    }

    async fn store(&self, secret: Secret, rotation: &Rotation) -> Result<bool, Error> {
        self.replica.store(&Secret { data: Some(rotation.to_data()), ..secret }).await.map_err(Error::Secret)
    }

    /// Those that exist. An operator may have removed them, and they stay removed.
    async fn webhook_configurations(&self) -> kube::Result<Vec<(Api<DynamicObject>, DynamicObject)>> {
        let kinds = [
            ApiResource::erase::<MutatingWebhookConfiguration>(&()),
            ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        ];
        let mut found = Vec::new();
        for kind in &kinds {
            let api = Api::<DynamicObject>::all_with(self.replica.client.clone(), kind);
            found.extend(api.get_opt(NAME).await?.map(|configuration| (api, configuration)));
        }
        Ok(found)
    }
}

/// Puts the bundle in each configuration. `false` if one changed meanwhile.
async fn publish(configurations: Vec<(Api<DynamicObject>, DynamicObject)>, bundle: &str) -> kube::Result<bool> {
    let bundle = json!(ByteString(bundle.into()));
    for (api, configuration) in configurations {
        let webhooks = configuration.data["webhooks"].as_array().into_iter().flatten();
        let updates: Vec<Value> = webhooks
            .filter(|webhook| webhook["clientConfig"]["caBundle"] != bundle)
            .map(|webhook| json!({"name": webhook["name"], "clientConfig": {"caBundle": bundle}}))
            .collect();
        if updates.is_empty() {
            continue;
        }
        let patch = json!({"metadata": {"resourceVersion": configuration.resource_version()}, "webhooks": updates});
        let as_driftgate = PatchParams { field_manager: Some(NAME.to_owned()), ..PatchParams::default() };
        match api.patch(NAME, &as_driftgate, &Patch::Strategic(patch)).await {
            Err(kube::Error::Api(status)) if status.is_conflict() => return Ok(false),
            patched => patched?,
        };
    }
    Ok(true)
}
