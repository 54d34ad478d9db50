//! What a field is, and an object in the form in which it is compared.

mod catalog;
mod classes;
mod computed;
mod crd;
mod facts;
mod fields;
mod form;
mod kind;
mod list_shape;
mod narrow;
mod openapi;
mod place;
mod reader;
mod types;

pub use catalog::Catalog;
pub use classes::Classes;
pub use facts::{Defaults, Embedding, Fact, Having, TypeFacts};
pub use form::{Form, List, Meaning, Origin, Zeros};
pub use kind::{Kind, Resource, Version};
pub use list_shape::{Amendment, Identity, ListShape, Repeats, Shape};
pub use openapi::OpenApiDocument;
pub use reader::Reader;
