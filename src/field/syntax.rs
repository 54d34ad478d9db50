//! Names and values as they stand in paths and patterns: bare, or quoted as in JSON.

use std::fmt;

use super::Glob;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("bad path {text:?}: expected {expected} at character {position}")]
pub struct SyntaxError {
    text: String,
    expected: &'static str,
    position: usize,
}

pub(super) struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn is_at_start(&self) -> bool {
        self.rest.len() == self.text.len()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, token: &'static str) -> Result<(), SyntaxError> {
        if self.eat(token) { Ok(()) } else { Err(self.error(token)) }
    }

    pub fn error(&self, expected: &'static str) -> SyntaxError {
        let position = self.text.chars().count() - self.rest.chars().count() + 1;
        SyntaxError { text: self.text.to_owned(), expected, position }
    }

    pub fn take_until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    pub fn bare_name(&mut self) -> Result<&'a str, SyntaxError> {
        match self.take_until(|c| ".[]=,\"".contains(c) || c.is_whitespace()) {
            "" => Err(self.error("a field name")),
            name => Ok(name),
        }
    }

    /// A JSON string in which `*` is a wildcard and `\*` a star.
    pub fn quoted(&mut self) -> Result<Glob, SyntaxError> {
        self.expect("\"")?;
        let (mut pieces, mut piece) = (Vec::new(), String::new());
        let mut chars = self.rest.chars();
        loop {
            match chars.next().ok_or_else(|| self.error("a closing quote"))? {
                '\\' => match chars.next() {
                    Some('*') => piece.push('*'),
                    escaped => piece.extend(['\\'].into_iter().chain(escaped)),
                },
                end @ ('*' | '"') => {
                    let json = format!("\"{}\"", std::mem::take(&mut piece));
                    pieces.push(serde_json::from_str(&json).map_err(|_| self.error("text quoted as in JSON"))?);
                    if end == '"' {
                        self.rest = chars.as_str();
                        return Ok(Glob::from_pieces(pieces));
                    }
                }
                other => piece.push(other),
            }
        }
    }
}

fn write_quoted(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_str(&super::one_line_json(&text.into()).replace('*', "\\*"))
}

fn is_bare(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.as_bytes().contains(&byte))
}

pub(super) fn write_field(f: &mut fmt::Formatter<'_>, name: &str, is_first: bool) -> fmt::Result {
    if is_bare(name, "_-") {
        f.write_str(if is_first { "" } else { "." })?;
        return f.write_str(name);
    }
    f.write_str("[")?;
    write_quoted(f, name)?;
    f.write_str("]")
}

pub(super) fn write_value(f: &mut fmt::Formatter<'_>, value: &str) -> fmt::Result {
    if is_bare(value, "_-./:@") { f.write_str(value) } else { write_quoted(f, value) }
}

/// JSON with every control character escaped: the API server drops a warning that holds one.
pub fn one_line_json(value: &serde_json::Value) -> String {
    escape_controls(value.to_string())
}

/// Makes users' text safe for one line of a warning or a terminal.
pub fn escape_controls(text: String) -> String {
    // YAML and some terminals also end a line at the separators, and the direction marks reorder what is shown.
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_printable_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_printable_ascii || !text.contains(is_unsafe) {
        return text;
    }
    let escape = |c: char| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    text.chars().map(escape).collect()
}
