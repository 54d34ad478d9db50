//! A rule's `match`.

use serde::{Deserialize, Serialize};

use super::User;
use crate::field::Globs;
use crate::object::ObjectId;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    #[default]
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Create, Self::Update, Self::Delete, Self::Connect].into_iter().find(|known| known.as_str() == name)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

/// What rules are matched against.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub id: &'a ObjectId,
    pub is_custom: bool,
    pub operation: Operation,
    pub is_dry_run: bool,
    /// The id of the tool that deployed the object.
    pub tool: Option<&'a str>,
    /// A write has a user. A scan has none, but may know a field's manager.
    pub user: Option<&'a User>,
    pub manager: Option<&'a str>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Matcher {
    api_group: Option<Globs>,
    kind: Option<Globs>,
    namespace: Option<Globs>,
    name: Option<Globs>,
    tool: Option<Globs>,
    custom: Option<bool>,
    dry_run: Option<bool>,
    operation: Option<Globs>,
    user: Option<Globs>,
    user_group: Option<Globs>,
    manager: Option<Globs>,
}

impl Matcher {
    pub(super) fn matches(&self, subject: &Subject<'_>) -> bool {
        let id = subject.id;
        allows(&self.kind, &id.kind)
            && self.matches_group(&id.group)
            && allows(&self.namespace, id.enclosing_namespace())
            && allows(&self.name, &id.name)
            && allows(&self.operation, subject.operation.as_str())
            && self.tool.as_ref().is_none_or(|tools| subject.tool.is_some_and(|tool| tools.matches(tool)))
            && self.custom.is_none_or(|custom| custom == subject.is_custom)
            && self.dry_run.is_none_or(|dry_run| dry_run == subject.is_dry_run)
            && self.matches_writer(subject)
    }

    pub(super) fn matches_group(&self, group: &str) -> bool {
        allows(&self.api_group, group)
    }

    /// The API groups that it matches, unless it has a wildcard or matches all.
    pub(super) fn only_groups(&self) -> Option<impl Iterator<Item = &str>> {
        self.api_group.as_ref().filter(|groups| !groups.has_wildcard()).map(Globs::literals)
    }

    pub(super) fn names_tool(&self) -> bool {
        self.tool.is_some()
    }

    /// Whether it is for an account, and does not name this among that account's field managers.
    pub(super) fn is_for_account_without(&self, manager: &str) -> bool {
        self.user.is_some() && !self.manager.as_ref().is_some_and(|managers| managers.matches(manager))
    }

    fn matches_writer(&self, subject: &Subject<'_>) -> bool {
        let names_user = self.user.is_some() || self.user_group.is_some();
        match (subject.user, &self.manager) {
            (Some(user), manager) if names_user || manager.is_none() => {
                let in_group =
                    |groups: &Globs| groups.matches("") || user.groups.iter().any(|group| groups.matches(group));
                allows(&self.user, &user.username) && self.user_group.as_ref().is_none_or(in_group)
            }
            (Some(_), _) => false,
            (None, Some(managers)) => subject.manager.is_some_and(|manager| managers.matches(manager)),
            // With no user known, only a rule for anyone applies.
            (None, None) => allows(&self.user, "") && allows(&self.user_group, ""),
        }
    }
}

fn allows(globs: &Option<Globs>, text: &str) -> bool {
    globs.as_ref().is_none_or(|globs| globs.matches(text))
}
