//! What is known of each GitOps tool. All of it is data, in the files of `tools/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use super::jq::Program;
use crate::field::{Globs, Tree};
use crate::json::Json;
use crate::object::ObjectId;
use crate::ownership::ManagedFieldsEntry;
use crate::policy::shell_word;
use crate::yaml::read_documents;

const FILES: [&str; 9] = [
    include_str!("tools/argo-cd.yaml"),
    include_str!("tools/config-sync.yaml"),
    include_str!("tools/fleet.yaml"),
    include_str!("tools/flux-helm-release.yaml"),
    include_str!("tools/flux-instance.yaml"),
    include_str!("tools/flux-kustomization.yaml"),
    include_str!("tools/flux-resource-set.yaml"),
    include_str!("tools/helm.yaml"),
    include_str!("tools/sveltos.yaml"),
];

/// A file that does not parse would be left out, so a test checks that all do.
pub(super) static TOOLS: LazyLock<Vec<Tool>> =
    LazyLock::new(|| FILES.iter().filter_map(|text| parse(text).ok()).collect());

fn parse(text: &str) -> Result<Tool, Box<dyn std::error::Error>> {
    let document = read_documents(text.as_bytes())?.pop().ok_or("the file is empty")?;
    Ok(serde_path_to_error::deserialize(document.value)?)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Tool {
    /// The name in a rule's `match: {tool: flux}`. The controllers of one product share it.
    pub id: String,
    pub name: String,
    /// True for plain Helm: it runs as whoever starts it, with no git behind it.
    #[serde(default)]
    pub run_by_people: bool,
    /// The command that makes it deploy now. `{namespace}` and `{name}` stand for the owner's.
    sync_command: Option<String>,
    /// It applies nothing where the cluster already matches git, so its record then keeps the former values.
    #[serde(default)]
    pub skips_objects_in_sync: bool,
    /// The field managers under which it writes.
    managers: Globs,
    /// The field manager of its web UI, such as `argocd-server`. Its writes are a person's, under any account.
    pages_manager: Option<String>,
    bootstrap: Option<Bootstrap>,
    /// Manager names that many programs use, such as `manager`. They count as the tool's only in a server-side apply.
    #[serde(default)]
    shared_managers: Vec<String>,
    /// One of `managers` under which it also writes status, as Argo CD does to an Application. That is no deployment.
    status_manager: Option<String>,
    /// If an object carries several, the first in this list counts.
    stamps: Vec<Stamp>,
    /// Labels or annotations, with their values in lower case, by which the tool leaves an object alone.
    #[serde(default)]
    left_alone: BTreeMap<String, Globs>,
    /// The annotations of hooks, which come and go.
    #[serde(default)]
    hooks: Vec<String>,
    /// The marks by which it accepts fields that others add, such as `kustomize.toolkit.fluxcd.io/ssa: merge`.
    #[serde(default)]
    allows_additions: BTreeMap<String, Globs>,
    /// The keys of the marks that keep it from pruning or comparing an object, or from reconciling an owner.
    #[serde(default)]
    other_marks: Vec<String>,
    pub owners: Vec<OwnerSpec>,
}

/// A command such as `flux bootstrap`, by which a person installs or upgrades the tool's own components.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bootstrap {
    manager: String,
    marks: BTreeMap<String, Globs>,
}

/// Where a tool names an object's owner. `key` and each `*_key` name a label or an annotation.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Stamp {
    key: String,
    /// A regex with the groups `name` and `namespace`. Without it, the owner's name is at `name_key`, or is the value.
    #[serde(default, deserialize_with = "optional_regex")]
    pattern: Option<Regex>,
    name_key: Option<String>,
    namespace_key: Option<String>,
    path_key: Option<String>,
    revision_key: Option<String>,
    object_name: Option<ObjectName>,
}

/// A mark that names the stamped object itself, as Argo CD's `tracking-id` does, so that a copy can be told. The
/// patterns have the groups `group`, `kind`, `namespace` and `name`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ObjectName {
    key: String,
    #[serde(deserialize_with = "regex")]
    namespaced: Regex,
    #[serde(deserialize_with = "regex")]
    cluster_scoped: Regex,
}

/// A kind whose objects say what the tool deploys, or how.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OwnerSpec {
    pub api_group: String,
    pub kind: String,
    /// Set if the kind holds the tool's settings, not owners. Only objects of this name, such as `argocd-cm`, are read.
    pub settings_name: Option<String>,
    /// The tool may deploy without such an object, so a missing one does not mean that the owner is gone.
    #[serde(default)]
    pub optional: bool,
    /// Turns an object of the kind into an [`super::Owner`], or into nothing if it deploys to another cluster.
    pub read: Program,
}

/// What an object's stamp says.
#[derive(Debug, Clone, Copy)]
pub struct Stamped<'a> {
    pub key: &'static str,
    /// `None` if the stamp does not say.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub path: Option<&'a str>,
    pub revision: Option<&'a str>,
    object_name: Option<(&'static ObjectName, &'a str)>,
}

impl Stamped<'_> {
    /// Whether the stamp was copied, as by a restore into another namespace or a controller that copies annotations.
    pub fn names_another_object(&self, id: &ObjectId) -> bool {
        let Some((form, text)) = self.object_name else { return false };
        let pattern = if id.namespace.is_empty() { &form.cluster_scoped } else { &form.namespaced };
        let Some(named) = pattern.captures(text) else { return false };
        let part = |name| named.name(name).map_or("", |part| part.as_str());
        let is_same = (part("group"), part("namespace"), part("name")) == (&*id.group, &*id.namespace, &*id.name);
        !(is_same && part("kind").eq_ignore_ascii_case(&id.kind))
    }
}

fn regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn optional_regex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Regex>, D::Error> {
    regex(deserializer).map(Some)
}

/// The key of every label or annotation that tells some tool to leave something alone. Some come twice.
pub fn leave_alone_keys() -> impl Iterator<Item = &'static str> {
    let of_tool = |tool: &'static Tool| {
        tool.left_alone.keys().chain(tool.allows_additions.keys()).chain(&tool.hooks).chain(&tool.other_marks)
    };
    TOOLS.iter().flat_map(of_tool).map(String::as_str)
}

/// The GitOps tools that write under this field manager. A name in `shared_managers` matches none.
fn tools_with_manager(manager: &str) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(move |tool| !tool.run_by_people && tool.has_manager(manager))
}

pub fn is_applier_manager(manager: &str) -> bool {
    tools_with_manager(manager).next().is_some()
}

/// Whether the object has the stamp of a GitOps tool that writes under this field manager.
pub fn has_stamp_of_manager(object: &Json<'_>, manager: &str) -> bool {
    tools_with_manager(manager).any(|tool| tool.stamp_on(object).is_some())
}

pub fn is_by_any_tool(entry: &ManagedFieldsEntry<'_>) -> bool {
    TOOLS.iter().any(|tool| tool.has_written(entry))
}

pub fn is_pages_manager(manager: &str) -> bool {
    TOOLS.iter().any(|tool| tool.pages_manager.as_deref() == Some(manager))
}

/// Whether a write under this manager is a tool's own command, upgrading one of that tool's components.
pub fn is_bootstrap(manager: &str, object: &Json<'_>) -> bool {
    let mut commands = TOOLS.iter().filter_map(|tool| tool.bootstrap.as_ref());
    commands.any(|command| command.manager == manager && has_any_mark(object, &command.marks))
}

impl Tool {
    pub fn of_owner(owner: &ObjectId) -> Option<&'static Self> {
        TOOLS
            .iter()
            .find(|tool| tool.owners.iter().any(|spec| spec.api_group == owner.group && spec.kind == owner.kind))
    }

    pub fn sync_command(&self, owner: &ObjectId) -> Option<String> {
        let command = self.sync_command.as_ref()?.replace("{name}", &shell_word(&owner.name));
        Some(match owner.namespace.as_str() {
            "" => command.replace(" --namespace {namespace}", "").replace("{namespace}/", ""),
            namespace => command.replace("{namespace}", &shell_word(namespace)),
        })
    }

    pub fn has_manager(&self, manager: &str) -> bool {
        self.managers.matches(manager)
    }

    pub fn shares_manager(&self, manager: &str) -> bool {
        self.shared_managers.iter().any(|shared| shared == manager)
    }

    pub fn has_written(&self, entry: &ManagedFieldsEntry<'_>) -> bool {
        let is_status_write = || {
            self.status_manager.as_deref() == Some(entry.manager())
                && entry.fields().field("status").is_some()
                && entry.fields().field("spec").is_none()
        };
        (self.has_manager(entry.manager()) || (self.shares_manager(entry.manager()) && entry.is_apply()))
            && entry.subresource().is_none()
            && !is_status_write()
    }

    pub fn stamp_on<'a>(&'static self, object: &'a Json<'a>) -> Option<Stamped<'a>> {
        self.stamps_on(object).next()
    }

    pub(super) fn stamps_on<'a>(&'static self, object: &'a Json<'a>) -> impl Iterator<Item = Stamped<'a>> {
        self.stamps.iter().filter_map(move |stamp| stamp.read(object))
    }

    pub fn leaves_alone(&self, object: &Json<'_>) -> bool {
        has_any_mark(object, &self.left_alone) || self.is_hook(object)
    }

    fn is_hook(&self, object: &Json<'_>) -> bool {
        self.hooks.iter().any(|key| object.at(&["metadata", "annotations"]).field(key).is_some())
    }

    pub fn allows_additions_to(&self, object: &Json<'_>) -> bool {
        has_any_mark(object, &self.allows_additions)
    }
}

/// Whether git marks the object so that some tool leaves it alone. A source does not say which tool applies it.
pub fn is_left_alone(object: &Json<'_>) -> bool {
    TOOLS.iter().any(|tool| has_any_mark(object, &tool.left_alone))
}

pub fn is_hook(object: &Json<'_>) -> bool {
    TOOLS.iter().any(|tool| tool.is_hook(object))
}

impl Stamp {
    fn read<'a>(&'static self, object: &'a Json<'a>) -> Option<Stamped<'a>> {
        let value = mark(object, &self.key)?;
        let marked = |key: &Option<String>| mark(object, key.as_deref()?);
        let (namespace, name) = match &self.pattern {
            Some(pattern) => {
                let found = pattern.captures(value)?;
                (found.name("namespace").map(|part| part.as_str()), found.name("name")?.as_str())
            }
            None => (marked(&self.namespace_key), marked(&self.name_key).unwrap_or(value)),
        };
        Some(Stamped {
            key: &self.key,
            namespace,
            name,
            path: marked(&self.path_key),
            revision: marked(&self.revision_key),
            object_name: self.object_name.as_ref().and_then(|form| Some((form, mark(object, &form.key)?))),
        })
    }
}

/// The value of a label or an annotation.
pub(super) fn mark<'a>(object: &'a Json<'_>, key: &str) -> Option<&'a str> {
    ["annotations", "labels"].iter().find_map(|marks| object.at(&["metadata", marks]).field(key)?.as_str())
}

fn has_any_mark(object: &Json<'_>, marks: &BTreeMap<String, Globs>) -> bool {
    marks.iter().any(|(key, values)| mark(object, key).is_some_and(|value| values.matches(&value.to_lowercase())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_is_listed_and_parses() {
        for text in FILES {
            parse(text).map(drop).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        }
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/baseline/tools")).unwrap();
        assert_eq!(folder.count(), FILES.len());
    }
}
