//! Kubernetes objects as the API server sends them: alone, or two in a review.

use super::parser::{Parser, Role};
use super::{Arena, Json, Reader};

/// An object without its `status`, which is never compared.
#[derive(Debug, PartialEq)]
pub struct Content<'a> {
    /// Without `managedFields`.
    pub json: Json<'a>,
    /// Each entry's `fieldsV1` is still text.
    pub managed_fields: Json<'a>,
    /// Its deepest parts are still text too, so no patch may copy them.
    pub is_too_deep: bool,
}

impl<'a> Content<'a> {
    /// `None` if the text is no JSON object.
    pub fn parse(text: &'a str, arena: &'a Arena) -> Option<Self> {
        let mut parser = Parser::for_text(text, arena);
        Self::new(parser.single(&mut Reader::new(text, arena), Role::Object)?, &mut parser)
    }

    fn new(json: Json<'a>, parser: &mut Parser<'a>) -> Option<Self> {
        let managed_fields = std::mem::take(&mut parser.managed_fields);
        let content = Self { json, managed_fields, is_too_deep: parser.is_too_deep };
        matches!(content.json, Json::Map(_)).then_some(content)
    }
}

/// An `AdmissionReview`, with its objects taken out.
pub struct SplitReview<'a> {
    pub envelope: &'a Json<'a>,
    pub object: Option<Content<'a>>,
    pub old_object: Option<Content<'a>>,
}

impl<'a> SplitReview<'a> {
    /// `None` unless the text is one JSON map.
    pub fn parse(text: &'a str, arena: &'a Arena) -> Option<Self> {
        let mut review = Self { envelope: &Json::Null, object: None, old_object: None };
        let (mut parser, mut reader) = (Parser::for_text(text, arena), Reader::new(text, arena));
        parser.map_read_by(&mut reader, "", |parser, reader, name| match (name, reader.peek()?) {
            ("request", b'{') => parser.map_read_by(reader, name, |parser, reader, name| {
                let object = match name {
                    "object" => &mut review.object,
                    "oldObject" => &mut review.old_object,
                    _ => return parser.field(reader, name, Role::Other),
                };
                *object = Content::new(parser.one_of_pair(reader)?, parser);
                Some(())
            }),
            _ => parser.field(reader, name, Role::Other),
        })?;
        reader.peek().is_none().then_some(Self { envelope: arena.alloc(parser.take_last()?), ..review })
    }
}
