//! One entry of `rules`.

use serde::Deserialize;

use super::Mode;
use super::action::Actions;
use super::matcher::Matcher;
use super::shapes::{DefaultsKey, EmbedsKey, ListKey, Shapes};
use crate::field::{Pattern, PatternTree};
use crate::schema::Fact;

/// Why a difference at or below a field may pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exemption {
    Ignore,
    AllowAdded,
    WarnOnly,
    /// It may be added where the stored object had no value.
    Allocated,
    /// It may be missing from an object as it is created.
    Gated,
}

#[derive(Debug, Deserialize)]
#[serde(from = "RuleKeys")]
pub struct Rule {
    pub(super) matcher: Matcher,
    pub(super) mode: Option<Mode>,
    pub(super) actions: Actions,
    pub(super) may_be_undeclared: Option<bool>,
    pub(super) exemptions: PatternTree<Exemption>,
    pub(super) facts: PatternTree<Fact>,
}

/// It repeats the keys of [`Shapes`], since serde cannot both flatten a struct and refuse unknown keys.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct RuleKeys {
    #[serde(rename = "match")]
    matcher: Matcher,
    mode: Option<Mode>,
    actions: Actions,
    may_be_undeclared: Option<bool>,
    ignore: Vec<Pattern>,
    allow_added: Vec<Pattern>,
    warn_only: Vec<Pattern>,
    allocated: Vec<Pattern>,
    gated: Vec<Pattern>,
    quantities: Vec<Pattern>,
    durations: Vec<Pattern>,
    text: Vec<Pattern>,
    empty_is_absent: Vec<Pattern>,
    defaults: Vec<DefaultsKey>,
    lists: Vec<ListKey>,
    embeds: Vec<EmbedsKey>,
}

impl From<RuleKeys> for Rule {
    fn from(keys: RuleKeys) -> Self {
        let exemptions = [
            (&keys.ignore, Exemption::Ignore),
            (&keys.allow_added, Exemption::AllowAdded),
            (&keys.warn_only, Exemption::WarnOnly),
            (&keys.allocated, Exemption::Allocated),
            (&keys.gated, Exemption::Gated),
        ];
        let exemptions = exemptions
            .into_iter()
            .flat_map(|(patterns, exemption)| patterns.iter().map(move |pattern| (pattern, exemption)))
            .collect();
        let RuleKeys {
            matcher,
            mode,
            actions,
            may_be_undeclared,
            quantities,
            durations,
            text,
            empty_is_absent,
            defaults,
            lists,
            embeds,
            ..
        } = keys;
        let mut facts = PatternTree::default();
        Shapes { quantities, durations, text, empty_is_absent, defaults, lists, embeds }.add_to(&mut facts, false);
        Self { matcher, mode, actions, may_be_undeclared, exemptions, facts }
    }
}
