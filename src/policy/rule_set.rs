//! The packs and the user's configuration together, and what they say of one object.

use super::action::Actions;
use super::guard::Guard;
use super::packs::{PACKS, rules_for_group};
use super::rule::Rule;
use super::shapes::ListKey;
use super::{Action, Config, FieldRule, FindingType, Mode, Subject, Writers};
use crate::field::{Cursor, PatternTree};
use crate::schema::{Fact, TypeFacts};

#[derive(Debug)]
pub struct Policy {
    pub config: Config,
    pub type_facts: TypeFacts,
    pub writers: Writers,
    /// Some list has `name` under `ignoreFields`.
    pub ignores_entry_names: bool,
}

impl Policy {
    pub fn new(config: Config) -> Self {
        let (mut writers, mut type_facts) = (Writers::default(), TypeFacts::default());
        let mut ignores_entry_names = false;
        for file in PACKS.iter().chain([&config]) {
            writers.add(file);
            ignores_entry_names |= file.rules.iter().any(|rule| rule.ignores_entry_names);
            for (name, shapes) in &file.types {
                shapes.add_to(type_facts.entry(name.0.clone()).or_default(), true);
                ignores_entry_names |= shapes.lists.iter().any(ListKey::ignores_names);
            }
        }
        Self { config, type_facts, writers, ignores_entry_names }
    }

    pub fn rules(&self, subject: &Subject<'_>) -> Rules<'_> {
        // A pack knows its controller by the account's name alone, which a person can give any account.
        let by_hand = subject.manager.filter(|manager| subject.user.is_some() && self.writers.is_people_tool(manager));
        let candidates = rules_for_group(&subject.id.group);
        let of_packs = candidates.iter().copied().filter(|rule| {
            rule.matcher.matches(subject)
                && !by_hand.is_some_and(|manager| rule.matcher.is_for_account_without(manager))
        });
        let own = self.config.rules.iter().filter(|rule| rule.matcher.matches(subject));
        let mut matched = Vec::with_capacity(candidates.len());
        matched.extend(of_packs.chain(own));
        Rules { config: &self.config, matched }
    }
}

/// The rules that match one subject. Later ones win.
pub struct Rules<'a> {
    config: &'a Config,
    matched: Vec<&'a Rule>,
}

impl<'a> Rules<'a> {
    pub fn mode(&self) -> Mode {
        self.matched.iter().rev().find_map(|rule| rule.mode).or(self.config.mode).unwrap_or_default()
    }

    /// What enforce mode does about a type of finding.
    pub fn action(&self, kind: FindingType) -> Action {
        if kind == FindingType::Undeclared
            && self.matched.iter().rev().find_map(|rule| rule.may_be_undeclared) == Some(true)
        {
            return Action::Ignore;
        }
        self.actions().find_map(|actions| actions.of(kind)).unwrap_or(kind.default_action())
    }

    /// Whether the action was chosen for this very type, rather than by default or for all drift.
    pub fn names_action(&self, kind: FindingType) -> bool {
        self.actions().find(|actions| actions.of(kind).is_some()).is_some_and(|actions| actions.named(kind).is_some())
    }

    fn actions(&self) -> impl Iterator<Item = &Actions> {
        self.matched.iter().rev().map(|rule| &rule.actions).chain([&self.config.actions])
    }

    /// Whether drift from a record that no git stands behind only warns.
    pub fn warns_without_git(&self) -> bool {
        self.matched.iter().rev().find_map(|rule| rule.warn_without_git) == Some(true)
    }

    pub fn guards(&self) -> Cursor<'a, Guard> {
        self.matched.iter().map(|rule| &rule.guards).collect()
    }

    pub fn facts(&self) -> Cursor<'a, Fact> {
        self.matched.iter().map(|rule| &rule.facts).collect()
    }

    pub fn field_rules(&self) -> impl Iterator<Item = &'a PatternTree<FieldRule>> {
        self.matched.iter().map(|rule| &rule.fields)
    }
}
