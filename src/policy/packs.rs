//! The built-in rule packs: what is known of Kubernetes and of each tool.

use std::sync::LazyLock;

use super::Config;

macro_rules! packs {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("packs/", $name, ".yaml")))),*]
    };
}

/// Kubernetes' own come first, so that a tool's pack can say otherwise.
const FILES: &[(&str, &str)] = packs![
    "kubernetes-access",
    "kubernetes-api-server",
    "kubernetes-control-plane",
    "kubernetes-embedded",
    "kubernetes-network",
    "kubernetes-pods",
    "kubernetes-resources",
    "kubernetes-storage",
    "kubernetes-workloads",
    "argo-cd",
    "argo-rollouts",
    "cert-manager",
    "config-sync",
    "external-secrets",
    "fleet",
    "flux",
    "gateway-api",
    "helm",
    "keda",
    "kubectl",
    "rancher",
    "sveltos",
    "velero",
];

/// A test holds that every file parses.
pub(super) static PACKS: LazyLock<Vec<Config>> =
    LazyLock::new(|| FILES.iter().filter_map(|(_, text)| Config::parse(text.as_bytes()).ok()).collect());

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pack_is_listed_and_parses() {
        for (name, text) in FILES {
            Config::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{name}: {error}"));
        }
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/policy/packs")).unwrap();
        assert_eq!(folder.count(), FILES.len());
    }
}
