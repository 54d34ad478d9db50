//! An object's identity and place in git, and reading YAML as kubectl does.
