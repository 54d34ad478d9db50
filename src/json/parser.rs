//! Builds trees from text. The two objects of an update are nearly the same bytes, so the second takes over each map
//! and list of the first whose text it repeats.

use std::ops::Range;

use super::shared::Shared;
use super::tree::{Field, sort_by_name};
use super::{Arena, Json, Reader};

/// What nests deeper is kept as its text, and so compared as one value. No manifest can nest this deep.
const MAX_DEPTH: u8 = 120;
/// The first object may have a map or list here that the second lacks, so the next one is tried too.
const CANDIDATES: usize = 2;

/// What a value is to the object around it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Object,
    Metadata,
    ManagedFields,
    ManagedFieldsEntry,
    /// It stays text, since few verdicts need more than one.
    FieldsV1,
    /// It is left out, since it is never compared.
    Status,
    Other,
}

impl Role {
    #[inline]
    fn of_field(self, name: &str) -> Self {
        match (self, name) {
            (Self::Object, "metadata") => Self::Metadata,
            (Self::Metadata, "managedFields") => Self::ManagedFields,
            (Self::Object, "status") => Self::Status,
            (Self::ManagedFieldsEntry, "fieldsV1") => Self::FieldsV1,
            _ => Self::Other,
        }
    }

    fn of_entry(self) -> Self {
        if self == Self::ManagedFields { Self::ManagedFieldsEntry } else { Self::Other }
    }
}

/// A value that has been read. Unlike a [`Json`] it has nothing to drop, which makes it far quicker to move about.
#[derive(Clone, Copy)]
pub(super) enum Parsed<'a> {
    Map(&'a [Field<'a>]),
    List(&'a [Json<'a>]),
    Text(&'a str),
    Other(&'a Json<'a>),
}

impl<'a> From<Parsed<'a>> for Json<'a> {
    #[inline(always)]
    fn from(parsed: Parsed<'a>) -> Self {
        match parsed {
            Parsed::Map(fields) => Self::Map(Shared::Parsed(fields)),
            Parsed::List(entries) => Self::List(Shared::Parsed(entries)),
            Parsed::Text(text) => Self::Text(text.into()),
            Parsed::Other(value) => value.clone(),
        }
    }
}

/// A map or list of the first object.
struct Span<'a> {
    text: &'a str,
    role: Role,
    value: Parsed<'a>,
    /// The spans within it follow it, up to this index.
    end: usize,
}

pub(super) struct Parser<'a> {
    arena: &'a Arena,
    /// The parts of the maps and lists that are still open. A list's have no names.
    open: Vec<(&'a str, Parsed<'a>)>,
    spans: Vec<Span<'a>>,
    keeps_spans: bool,
    /// The `managedFields` of the object that was read last. They are left out of its tree.
    pub managed_fields: Json<'a>,
    pub is_too_deep: bool,
}

impl<'a> Parser<'a> {
    /// With room for the fields that are usually open at once in a text of this length.
    pub fn for_text(text: &str, arena: &'a Arena) -> Self {
        let open = Vec::with_capacity((text.len() / 16).min(64));
        Self { arena, open, spans: Vec::new(), keeps_spans: false, managed_fields: Json::Null, is_too_deep: false }
    }

    pub fn single(&mut self, reader: &mut Reader<'a>, role: Role) -> Option<Json<'a>> {
        self.field(reader, "", role)?;
        self.take_last()
    }

    /// Reads a value, and adds it to the open map.
    #[inline(never)]
    pub fn field(&mut self, reader: &mut Reader<'a>, name: &'a str, role: Role) -> Option<()> {
        self.value(reader, name, role, 0, &mut (0..0))
    }

    /// Reads an object that is likely to resemble the one before it, or the one after.
    pub fn one_of_pair(&mut self, reader: &mut Reader<'a>) -> Option<Json<'a>> {
        self.keeps_spans = self.spans.is_empty();
        self.spans.reserve(if self.keeps_spans { 128 } else { 0 });
        self.value(reader, "", Role::Object, 0, &mut (0..self.spans.len()))?;
        self.keeps_spans = false;
        self.take_last()
    }

    pub fn take_last(&mut self) -> Option<Json<'a>> {
        self.open.pop().map(|(_, value)| value.into())
    }

    /// `siblings` are the spans that the first object has in the map or list around this place, and that are not used up.
    #[inline(always)]
    fn value(
        &mut self,
        reader: &mut Reader<'a>,
        name: &'a str,
        role: Role,
        depth: u8,
        siblings: &mut Range<usize>,
    ) -> Option<()> {
        match reader.peek()? {
            b'"' => self.open.push((name, Parsed::Text(reader.string()?))),
            b'{' | b'[' => self.container(reader, name, role, depth, siblings)?,
            _ => self.open.push((name, Parsed::Other(self.arena.alloc(scalar(reader.word()?)?)))),
        }
        Some(())
    }

    fn repeated(&self, reader: &mut Reader<'a>, role: Role, siblings: &mut Range<usize>) -> Option<Parsed<'a>> {
        // Jumping over these would pass by the `managedFields` in them.
        if matches!(role, Role::Object | Role::Metadata) {
            return None;
        }
        let mut candidate = siblings.start;
        for _ in 0..CANDIDATES {
            let span = self.spans.get(candidate).filter(|_| candidate < siblings.end)?;
            if span.role == role && reader.eat_text(span.text) {
                siblings.start = span.end;
                return Some(span.value);
            }
            candidate = span.end;
        }
        None
    }

    fn container(
        &mut self,
        reader: &mut Reader<'a>,
        name: &'a str,
        role: Role,
        depth: u8,
        siblings: &mut Range<usize>,
    ) -> Option<()> {
        let mut parts = 0..0;
        if siblings.start < siblings.end {
            if let Some(repeated) = self.repeated(reader, role, siblings) {
                self.open.push((name, repeated));
                return Some(());
            }
            // The next sibling is most likely this value's other version, so its parts are the ones to try.
            let end = self.spans.get(siblings.start)?.end;
            (parts, siblings.start) = (siblings.start + 1..end, end);
        }
        let (start, index) = (reader.rest(), self.spans.len());
        if self.keeps_spans {
            self.spans.push(Span { text: "", role, value: Parsed::List(&[]), end: 0 });
        }
        self.is_too_deep |= depth >= MAX_DEPTH;
        let value = match reader.peek()? {
            _ if matches!(role, Role::FieldsV1 | Role::Status) || depth >= MAX_DEPTH => Parsed::Text(reader.skip()?),
            b'{' => Parsed::Map(self.map(reader, role, depth + 1, &mut parts)?),
            _ => Parsed::List(self.list(reader, role, depth + 1, &mut parts)?),
        };
        let end = self.spans.len();
        if let Some(span) = self.spans.get_mut(index) {
            *span = Span { text: reader.text_since(start)?, role, value, end };
        }
        self.open.push((name, value));
        Some(())
    }

    fn map(
        &mut self,
        reader: &mut Reader<'a>,
        role: Role,
        depth: u8,
        parts: &mut Range<usize>,
    ) -> Option<&'a [Field<'a>]> {
        let first = self.open.len();
        reader.each_field(|reader, name| {
            let role = role.of_field(name);
            if role == Role::Metadata {
                self.managed_fields = Json::Null;
            }
            self.value(reader, name, role, depth, parts)?;
            match role {
                Role::Status => drop(self.open.pop()),
                Role::ManagedFields => self.managed_fields = self.take_last()?,
                _ => {}
            }
            Some(())
        })?;
        Some(self.close_map(first))
    }

    /// Reads a map whose fields `read_value` adds, and adds that to the open map.
    pub fn map_read_by(
        &mut self,
        reader: &mut Reader<'a>,
        name: &'a str,
        mut read_value: impl FnMut(&mut Self, &mut Reader<'a>, &'a str) -> Option<()>,
    ) -> Option<()> {
        let first = self.open.len();
        reader.each_field(|reader, name| read_value(self, reader, name))?;
        let fields = self.close_map(first);
        self.open.push((name, Parsed::Map(fields)));
        Some(())
    }

    fn close_map(&mut self, first: usize) -> &'a [Field<'a>] {
        let fields = sort_by_name(&mut self.open[first..]);
        let fields =
            self.arena.alloc_slice_fill_iter(fields.iter().map(|(name, value)| ((*name).into(), (*value).into())));
        self.open.truncate(first);
        fields
    }

    fn list(
        &mut self,
        reader: &mut Reader<'a>,
        role: Role,
        depth: u8,
        parts: &mut Range<usize>,
    ) -> Option<&'a [Json<'a>]> {
        let first = self.open.len();
        reader.each_entry(|reader| self.value(reader, "", role.of_entry(), depth, parts))?;
        Some(self.arena.alloc_slice_fill_iter(self.open.drain(first..).map(|(_, entry)| entry.into())))
    }
}

fn scalar(word: &str) -> Option<Json<'static>> {
    match word {
        "null" => Some(Json::Null),
        "true" => Some(Json::Bool(true)),
        "false" => Some(Json::Bool(false)),
        number => number.parse().ok().map(Json::Number),
    }
}
