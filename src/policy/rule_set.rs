//! The packs and the user's configuration together, and what they say of one object.

use super::action::Actions;
use super::packs::PACKS;
use super::rule::Rule;
use super::writer::{Accounts, is_service_account};
use super::{Action, BREAK_GLASS_GROUP, Config, Exemption, FindingType, Mode, Subject, User, Writer};
use crate::field::{Cursor, Globs, PatternTree};
use crate::schema::{Fact, TypeFacts};

#[derive(Debug)]
pub struct Policy {
    pub config: Config,
    pub type_facts: TypeFacts,
    control_plane: Accounts,
    appliers: Globs,
}

impl Policy {
    pub fn new(config: Config) -> Self {
        let (mut control_plane, mut appliers, mut type_facts) = <(Accounts, Globs, TypeFacts)>::default();
        for file in PACKS.iter().chain([&config]) {
            control_plane.extend(&file.control_plane);
            appliers.extend(&file.appliers);
            for (name, shapes) in &file.types {
                shapes.add_to(type_facts.entry(name.0.clone()).or_default(), true);
            }
        }
        Self { config, type_facts, control_plane, appliers }
    }

    pub fn writer(&self, user: &User) -> Writer {
        if self.control_plane.include(user) {
            Writer::ControlPlane
        } else if user.groups.iter().any(|group| group == BREAK_GLASS_GROUP) || self.config.break_glass.include(user) {
            Writer::BreakGlass
        } else if self.appliers.matches(&user.username) {
            Writer::Applier
        } else {
            Writer::Other
        }
    }

    /// Whether a program writes as this user of its own accord.
    pub fn is_controller(&self, username: &str) -> bool {
        let carries_people = || PACKS.iter().chain([&self.config]).any(|file| file.people.matches(username));
        is_service_account(username) && !carries_people()
    }

    pub fn rules(&self, subject: &Subject<'_>) -> Rules<'_> {
        let all = PACKS.iter().chain([&self.config]).flat_map(|file| &file.rules);
        Rules { config: &self.config, matched: all.filter(|rule| rule.matcher.matches(subject)).collect() }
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

    pub fn facts(&self) -> Cursor<'a, Fact> {
        self.matched.iter().map(|rule| &rule.facts).collect()
    }

    pub fn exemptions(&self) -> impl Iterator<Item = &'a PatternTree<Exemption>> {
        self.matched.iter().map(|rule| &rule.exemptions)
    }
}
