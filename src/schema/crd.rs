//! The kind that a CustomResourceDefinition defines.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::openapi::OpenApiSchema;
use super::types::Types;
use super::{Kind, Version};

#[derive(Debug, thiserror::Error)]
#[error("the CRD's schema cannot be read: {0}")]
pub struct CrdError(#[from] serde_json::Error);

#[derive(Deserialize)]
struct Spec {
    group: String,
    names: Names,
    scope: String,
    versions: Vec<Value>,
}

#[derive(Deserialize)]
struct Names {
    kind: String,
    plural: String,
}

impl Kind {
    pub fn from_crd(crd: &Value) -> Result<Self, CrdError> {
        let Spec { group, names, scope, versions } = Spec::deserialize(&crd["spec"])?;
        Ok(Self {
            group,
            name: names.kind,
            plural: names.plural,
            namespaced: scope == "Namespaced",
            custom: true,
            converts: crd["spec"]["conversion"]["strategy"] == "Webhook",
            versions: versions.iter().map(version).collect::<Result<_, _>>()?,
        })
    }
}

fn version(version: &Value) -> Result<Version, CrdError> {
    let schema = Option::<OpenApiSchema>::deserialize(&version["schema"]["openAPIV3Schema"])?;
    let (types, root) = Types::of_crd(&schema.unwrap_or_default());
    let replicas = version["subresources"]["scale"]["specReplicasPath"].as_str().unwrap_or_default();
    Ok(Version {
        name: String::deserialize(&version["name"])?,
        replicas_path: replicas.split('.').skip(1).map(str::to_owned).collect(),
        types: Arc::new(types),
        root,
    })
}
