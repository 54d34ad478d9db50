//! Steps through JSON text. Unlike serde, it can tell where it is, and jump over text that is known already.
//!
//! Only the structure is read here: serde_json reads numbers and most escapes. Each step gives `None` on malformed text.

use super::Arena;
use super::scan::{container_length, next_quote_or_backslash, string_length};

pub struct Reader<'a> {
    rest: &'a str,
    /// For the strings that have escapes.
    arena: &'a Arena,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, arena: &'a Arena) -> Self {
        Self { rest: text, arena }
    }

    /// The first byte of the next token.
    #[inline]
    pub(super) fn peek(&mut self) -> Option<u8> {
        match *self.rest.as_bytes().first()? {
            ..=b' ' => self.peek_after_space(),
            byte => Some(byte),
        }
    }

    /// The API server writes no spaces.
    #[cold]
    fn peek_after_space(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_start_matches([' ', '\n', '\r', '\t']);
        self.rest.bytes().next()
    }

    /// The text that is still to be read.
    pub(super) fn rest(&self) -> &'a str {
        self.rest
    }

    /// The text that has been read since [`Self::rest`] was `earlier`.
    pub(super) fn text_since(&self, earlier: &'a str) -> Option<&'a str> {
        earlier.get(..earlier.len().checked_sub(self.rest.len())?)
    }

    /// Jumps over the text if it comes next.
    #[inline]
    pub fn eat_text(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    #[inline(always)]
    fn eat(&mut self, token: &str) -> bool {
        self.eat_text(token) || (self.peek().is_some() && self.eat_text(token))
    }

    #[inline]
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    /// Calls `read_value` with each field's name. It has to read or skip the field's value.
    #[inline(always)]
    pub fn each_field(&mut self, mut read_value: impl FnMut(&mut Self, &'a str) -> Option<()>) -> Option<()> {
        self.each_between(["{", "}"], |reader| {
            let name = reader.string()?;
            reader.eat(":").then_some(())?;
            read_value(reader, name)
        })
    }

    #[inline]
    pub(super) fn each_entry(&mut self, read_entry: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.each_between(["[", "]"], read_entry)
    }

    #[inline(always)]
    fn each_between(&mut self, [open, close]: [&str; 2], mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.eat(open).then_some(())?;
        if self.eat(close) {
            return Some(());
        }
        loop {
            read(self)?;
            if !self.eat(",") {
                return self.eat(close).then_some(());
            }
        }
    }

    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<&'a str> {
        if let Some(within) = self.rest.strip_prefix("\"") {
            let (text, end) = within.split_at_checked(next_quote_or_backslash(within.as_bytes())?)?;
            if let Some(rest) = end.strip_prefix("\"") {
                self.rest = rest;
                return Some(text);
            }
        }
        self.string_with_escapes_or_after_space()
    }

    #[inline(never)]
    fn string_with_escapes_or_after_space(&mut self) -> Option<&'a str> {
        self.peek().filter(|byte| *byte == b'"')?;
        if let Some(text) = self.short_string_with_quotes() {
            return Some(text);
        }
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
        let text: String = strings.next()?.ok()?;
        self.take(strings.byte_offset())?;
        Some(self.arena.alloc_str(&text))
    }

    /// A string whose only escapes are quotes, as the key `k:{"name":"app"}` in `fieldsV1`. An object has dozens of
    /// those, and serde_json would grow a buffer for each.
    fn short_string_with_quotes(&mut self) -> Option<&'a str> {
        let (mut text, mut bytes) = ([0; 64], self.rest.as_bytes().get(1..)?.iter());
        for length in 0..text.len() {
            text[length] = match *bytes.next()? {
                b'"' => {
                    self.take(self.rest.len() - bytes.len())?;
                    return Some(self.arena.alloc_str(str::from_utf8(&text[..length]).ok()?));
                }
                b'\\' => bytes.next().copied().filter(|escaped| *escaped == b'"')?,
                byte => byte,
            };
        }
        None
    }

    /// The text of a number, `true`, `false` or `null`.
    pub(super) fn word(&mut self) -> Option<&'a str> {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        self.take(self.rest.bytes().take_while(is_in_word).count()).filter(|word| !word.is_empty())
    }

    /// Jumps over a value of any depth, and gives its text. Within a map or list, it only counts brackets.
    pub fn skip(&mut self) -> Option<&'a str> {
        match self.peek()? {
            b'{' | b'[' => self.take(container_length(self.rest.as_bytes())?),
            b'"' => self.take(string_length(self.rest.as_bytes())?),
            _ => self.word(),
        }
    }
}
