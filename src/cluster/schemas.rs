//! The cluster's own schemas: its CRDs, and OpenAPI for all other kinds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, NotUsed, Object};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Client, ResourceExt};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::client::{Pages, ReadError, get};
use super::discovery::{Discovery, api_path, resources};
use crate::decision::ClusterSchemas;
use crate::schema::{Catalog, Kind, OpenApiDocument};

/// OpenAPI changes only with an upgrade or a new aggregated API.
const OPENAPI_INTERVAL: Duration = Duration::from_mins(10);
const OPENAPI_RETRY: Duration = Duration::from_secs(30);
/// One API that hangs must not keep driftgate from becoming ready.
const OPENAPI_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_LIST_SILENCE: Duration = Duration::from_secs(15);

/// The spec stays text, so that one which nests too deep to be parsed fails alone.
type Crd = Object<Box<RawValue>, NotUsed>;
/// By the CRD's name. `None` until the first attempt to list them has ended.
type Crds = Option<BTreeMap<String, Arc<Kind>>>;

/// The schemas as they are now, without those that cannot be had.
pub async fn load_schemas(client: &Client, discovery: &Discovery) -> ClusterSchemas {
    let mut custom = Vec::new();
    let mut pages = Pages::new(client, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions".to_owned());
    // Without the right to list CRDs, OpenAPI describes their kinds too.
    while let Ok(Some(crds)) = pages.next().await {
        let compiled =
            crds.iter().filter_map(|crd| Kind::from_crd(&serde_json::from_str::<Value>(crd.get()).ok()?).ok());
        custom.extend(compiled.map(Arc::new));
    }
    let (built_in, _) = openapi_kinds(client, discovery, &custom).await;
    ClusterSchemas { built_in, custom }
}

/// Calls `on_change` once all has loaded or failed its first attempt, and then on every change.
pub async fn watch_schemas(client: Client, on_change: impl Fn(ClusterSchemas)) {
    let (crd_sender, mut crds) = watch::channel(None);
    let (openapi_sender, mut openapi) = watch::channel(None);
    let openapi_loop = poll_openapi(&client, crds.clone(), openapi_sender);
    let publish = async {
        loop {
            let custom =
                crds.borrow_and_update().as_ref().map(|crds: &BTreeMap<_, _>| crds.values().cloned().collect());
            let built_in = openapi.borrow_and_update().clone();
            if let Some((built_in, custom)) = built_in.zip(custom) {
                on_change(ClusterSchemas { built_in, custom });
            }
            let changed =
                tokio::select! { changed = crds.changed() => changed, changed = openapi.changed() => changed };
            if changed.is_err() {
                return;
            }
        }
    };
    tokio::join!(watch_crds(client.clone(), crd_sender), openapi_loop, publish);
}

async fn watch_crds(client: Client, crds: watch::Sender<Crds>) {
    let api = Api::<Crd>::all_with(client, &ApiResource::erase::<CustomResourceDefinition>(&()));
    let mut events = watcher::watcher(api, watcher::Config::default().page_size(25)).default_backoff().boxed();
    let (mut listed, mut is_failing) = (BTreeMap::new(), false);
    loop {
        let event = match tokio::time::timeout(FIRST_LIST_SILENCE, events.next()).await {
            Ok(Some(event)) => event.map_err(|error| error.to_string()),
            Ok(None) => return,
            Err(_) if crds.borrow().is_some() => continue,
            Err(_) => Err("the API server does not answer".to_owned()),
        };
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(crd)) => file_crd(&mut listed, &crd),
            Ok(Event::InitDone) => {
                is_failing = false;
                crds.send_replace(Some(std::mem::take(&mut listed)));
            }
            Ok(Event::Apply(crd)) => crds.send_modify(|crds| file_crd(crds.get_or_insert_default(), &crd)),
            Ok(Event::Delete(crd)) => {
                crds.send_modify(|crds| drop(crds.get_or_insert_default().remove(&crd.name_any())))
            }
            Err(error) => {
                if !std::mem::replace(&mut is_failing, true) {
                    tracing::warn!(%error, "cannot watch CRDs, and keeps the schemas that it has");
                }
                crds.send_if_modified(|crds| crds.is_none() && crds.replace(BTreeMap::new()).is_none());
            }
        }
    }
}

fn file_crd(crds: &mut BTreeMap<String, Arc<Kind>>, crd: &Crd) {
    let spec = serde_json::from_str::<Value>(crd.spec.get()).map_err(Into::into);
    match spec.and_then(|spec| Kind::from_crd(&json!({"spec": spec}))) {
        Ok(kind) => drop(crds.insert(crd.name_any(), Arc::new(kind))),
        Err(error) => {
            tracing::warn!(crd = crd.name_any(), %error, "drift in this kind will only warn");
            crds.remove(&crd.name_any());
        }
    }
}

async fn poll_openapi(client: &Client, mut crds: watch::Receiver<Crds>, kinds: watch::Sender<Option<Vec<Arc<Kind>>>>) {
    let mut was_complete = true;
    loop {
        let Ok(custom) = crds
            .wait_for(Option::is_some)
            .await
            .map(|crds| crds.iter().flat_map(BTreeMap::values).cloned().collect::<Vec<_>>())
        else {
            return;
        };
        let (loaded, failure) = match Discovery::start(client).await {
            Ok(discovery) => openapi_kinds(client, &discovery, &custom).await,
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        kinds.send_modify(|kinds| {
            let kinds = kinds.get_or_insert_default();
            // What could not be read this time stays as it was.
            kinds.retain(|old| {
                failure.is_some() && !loaded.iter().any(|new| new.group == old.group && new.name == old.name)
            });
            kinds.extend(loaded);
        });
        if let Some(error) = failure.as_ref().filter(|_| was_complete) {
            tracing::warn!(error, "cannot read all of the cluster's OpenAPI, and uses the built-in table for the rest");
        }
        was_complete = failure.is_none();
        tokio::time::sleep(if was_complete { OPENAPI_INTERVAL } else { OPENAPI_RETRY }).await;
    }
}

/// The kinds that no known CRD defines, and the last failure.
async fn openapi_kinds(
    client: &Client,
    discovery: &Discovery,
    custom: &[Arc<Kind>],
) -> (Vec<Arc<Kind>>, Option<String>) {
    let mut wanted = discovery.group_versions();
    wanted.retain(|(group, _)| Catalog::built_in().has_group(group) || !custom.iter().any(|kind| kind.group == *group));
    let load = async |(group, version): (String, String)| {
        let path = format!("/openapi/v3{}", api_path(&group, &version));
        let both =
            futures::future::try_join(get::<OpenApiDocument>(client, &path), resources(client, &group, &version));
        match tokio::time::timeout(OPENAPI_TIMEOUT, both).await.unwrap_or(Err(ReadError::TimedOut)) {
            Ok((document, resources)) => Ok(Kind::from_openapi(&document, resources)),
            Err(ReadError::NotFound) => Ok(Vec::new()),
            Err(error) => Err(format!("{path}: {error}")),
        }
    };
    let loaded: Vec<_> = futures::stream::iter(wanted).map(load).buffer_unordered(4).collect().await;
    let failure = loaded.iter().find_map(|result| result.as_ref().err().cloned());
    (loaded.into_iter().flatten().flatten().map(Arc::new).collect(), failure)
}
