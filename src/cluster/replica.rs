//! This process, as one of several that share objects in their own namespace.

use std::fmt::Debug;
use std::hash::{BuildHasher, RandomState};

use k8s_openapi::NamespaceResourceScope;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone)]
pub struct Replica {
    pub client: Client,
    pub namespace: String,
    /// Unique to this process. It starts with the pod's name.
    pub identity: String,
}

impl Replica {
    pub fn new(client: Client, namespace: String) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "driftgate".into());
        let nonce = RandomState::new().hash_one(std::process::id());
        Self { client, namespace, identity: format!("{host}_{nonce:x}") }
    }

    pub(super) fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    /// Creates the object, or replaces the version that it names. `false` if another replica was first.
    pub(super) async fn store<K>(&self, object: &K) -> kube::Result<bool>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Serialize + DeserializeOwned + Clone + Debug,
    {
        let (api, name) = (self.api::<K>(), object.name_any());
        let stored = if object.resource_version().is_some() {
            api.replace(&name, &Default::default(), object).await
        } else {
            // RBAC can limit a create to one name only if it comes as an apply. Unforced and under a
            // manager of our own, it conflicts with another replica's instead of overwriting it.
            api.patch(&name, &PatchParams::apply(&self.identity), &Patch::Apply(object)).await
        };
        match stored {
            Ok(_) => Ok(true),
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(false),
            Err(error) => Err(error),
        }
    }
}
