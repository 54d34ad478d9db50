//! The configuration, the rule packs, writers and actions.
