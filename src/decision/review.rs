//! The `AdmissionReview` around a request.

use serde::de::IgnoredAny;

use super::Request;
use super::request::{GroupVersionKind, GroupVersionResource};
use crate::field::Tree;
use crate::json::{Arena, Json, SplitReview};
use crate::policy::{Operation, User};

pub const API_VERSION: &str = "admission.k8s.io/v1";

/// No message quotes a value, since a review may hold a Secret.
#[derive(Debug, thiserror::Error)]
pub enum BadReview {
    #[error("the review is not JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("the review is not JSON: {0}")]
    NotText(#[from] simdutf8::compat::Utf8Error),
    #[error("the review is malformed at {path}: expected {expected}")]
    Malformed { path: String, expected: &'static str },
    #[error("the review is not an AdmissionReview of {API_VERSION}")]
    WrongKind,
    #[error("the review's request needs {0}")]
    Lacks(&'static str),
}

impl<'a> Request<'a> {
    pub fn from_review(json: &'a [u8], arena: &'a Arena) -> Result<Self, BadReview> {
        let text = simdutf8::compat::from_utf8(json)?;
        let SplitReview { envelope, object, old_object } =
            SplitReview::parse(text, arena).ok_or_else(|| explain(text))?;
        let stated = |name| envelope.field(name).and_then(Json::as_str);
        if stated("apiVersion") != Some(API_VERSION) || stated("kind") != Some("AdmissionReview") {
            return Err(BadReview::WrongKind);
        }
        let request = Self { object, old_object, ..Self::read(Part::request(envelope)?)? };
        match request.operation {
            _ if request.uid.is_empty() => Err(BadReview::Lacks("a uid")),
            _ if request.kind.kind.is_empty() || request.kind.version.is_empty() => {
                Err(BadReview::Lacks("a kind with a version"))
            }
            Operation::Create | Operation::Update if request.object.is_none() => Err(BadReview::Lacks("an object")),
            Operation::Update if request.old_object.is_none() => Err(BadReview::Lacks("an oldObject")),
            _ => Ok(request),
        }
    }

    fn read(request: Part<'a>) -> Result<Self, BadReview> {
        let (kind, resource) = (request.map("kind")?, request.map("resource")?);
        let (user, options) = (request.map("userInfo")?, request.map("options")?);
        let operation = Operation::named(request.text("operation")?);
        Ok(Self {
            uid: request.text("uid")?,
            kind: GroupVersionKind {
                group: kind.text("group")?,
                version: kind.text("version")?,
                kind: kind.text("kind")?,
            },
            resource: GroupVersionResource {
                group: resource.text("group")?,
                version: resource.text("version")?,
                resource: resource.text("resource")?,
            },
            subresource: request.text("subResource")?,
            name: request.text("name")?,
            namespace: request.text("namespace")?,
            operation: operation.ok_or_else(|| request.error("operation", "CREATE, UPDATE, DELETE or CONNECT"))?,
            user_info: User { username: user.text("username")?.to_owned(), groups: user.texts("groups")? },
            is_dry_run: request.flag("dryRun")?,
            field_manager: Some(options.text("fieldManager")?).filter(|manager| !manager.is_empty()),
            is_from_api_server: options.json.is_container(),
            ..Self::default()
        })
    }
}

/// The request, or one of its maps. As in Go, a field that is absent or null is empty.
#[derive(Clone, Copy)]
struct Part<'a> {
    json: &'a Json<'a>,
    /// `None` for the request itself.
    name: Option<&'static str>,
}

impl<'a> Part<'a> {
    fn request(envelope: &'a Json<'a>) -> Result<Self, BadReview> {
        match envelope.field("request") {
            Some(json @ Json::Map(_)) => Ok(Self { json, name: None }),
            _ => Err(BadReview::Malformed { path: "request".to_owned(), expected: "a map" }),
        }
    }

    fn map(self, name: &'static str) -> Result<Self, BadReview> {
        match self.json.at(&[name]) {
            json @ (Json::Null | Json::Map(_)) => Ok(Self { json, name: Some(name) }),
            _ => Err(self.error(name, "a map")),
        }
    }

    fn text(self, name: &str) -> Result<&'a str, BadReview> {
        match self.json.at(&[name]) {
            Json::Null => Ok(""),
            Json::Text(text) => Ok(text),
            _ => Err(self.error(name, "a string")),
        }
    }

    fn texts(self, name: &str) -> Result<Vec<String>, BadReview> {
        let list = Some(self.json.at(&[name])).filter(|list| matches!(list, Json::Null | Json::List(_)));
        let texts = list.and_then(|list| list.entries().iter().map(|text| text.as_str().map(str::to_owned)).collect());
        texts.ok_or_else(|| self.error(name, "a list of strings"))
    }

    fn flag(self, name: &str) -> Result<bool, BadReview> {
        match self.json.at(&[name]) {
            Json::Null => Ok(false),
            Json::Bool(value) => Ok(*value),
            _ => Err(self.error(name, "true or false")),
        }
    }

    #[cold]
    fn error(self, field: &str, expected: &'static str) -> BadReview {
        let names: Vec<_> = ["request"].into_iter().chain(self.name).chain([field]).collect();
        BadReview::Malformed { path: names.join("."), expected }
    }
}

/// Why the text could not be parsed. Only serde can say where.
fn explain(text: &str) -> BadReview {
    match serde_json::from_str::<IgnoredAny>(text) {
        Err(syntax) => BadReview::NotJson(syntax),
        Ok(_) if text.trim_start().starts_with('{') => BadReview::Lacks("valid numbers and escapes"),
        Ok(_) => BadReview::WrongKind,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn deletion() -> Value {
        json!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "request": {
            "uid": "7", "operation": "DELETE", "name": "web", "namespace": "shop", "subResource": "scale", "dryRun": true,
            "kind": {"group": "apps", "version": "v1", "kind": "Deployment"},
            "resource": {"group": "apps", "version": "v2", "resource": "deployments"},
            "userInfo": {"username": "CORP\\alice", "groups": ["a", "b"]}, "options": {"fieldManager": "kubectl"},
        }})
    }

    fn error_of(text: &str) -> String {
        Request::from_review(text.as_bytes(), &Arena::new()).unwrap_err().to_string()
    }

    #[test]
    fn every_field_is_read_however_the_review_is_spaced() {
        for text in [deletion().to_string(), format!(" {:#}\r\n", deletion())] {
            let arena = Arena::new();
            let read = Request::from_review(text.as_bytes(), &arena).unwrap();
            assert_eq!([read.uid, read.name, read.namespace, read.subresource], ["7", "web", "shop", "scale"]);
            assert_eq!([read.kind.group, read.kind.version, read.kind.kind], ["apps", "v1", "Deployment"]);
            assert_eq!(
                [read.resource.group, read.resource.version, read.resource.resource],
                ["apps", "v2", "deployments"]
            );
            assert_eq!((&*read.user_info.username, read.user_info.groups.join(" ")), ("CORP\\alice", "a b".into()));
            assert_eq!((read.operation, read.field_manager), (Operation::Delete, Some("kubectl")));
            assert!(read.is_dry_run && read.is_from_api_server);
        }
    }

    #[test]
    fn a_bad_field_is_named_and_its_value_is_not() {
        for (pointer, value, error) in [
            ("/request", json!("hunter2"), "is malformed at request: expected a map"),
            ("/request/kind", json!("hunter2"), "is malformed at request.kind: expected a map"),
            ("/request/kind/group", json!(["hunter2"]), "is malformed at request.kind.group: expected a string"),
            ("/request/dryRun", json!("hunter2"), "is malformed at request.dryRun: expected true or false"),
            ("/request/userInfo/groups", json!("hunter2"), "is malformed at request.userInfo.groups: expected a list"),
            ("/request/userInfo/groups/1", json!(1), "is malformed at request.userInfo.groups: expected a list"),
            ("/request/operation", json!("hunter2"), "is malformed at request.operation: expected CREATE"),
            ("/request/operation", json!("UPDATE"), "needs an object"),
            ("/request/uid", Value::Null, "needs a uid"),
            ("/request/kind", Value::Null, "needs a kind with a version"),
            ("/kind", json!("hunter2"), "is not an AdmissionReview"),
        ] {
            let mut review = deletion();
            *review.pointer_mut(pointer).unwrap() = value;
            let message = error_of(&review.to_string());
            assert!(message.contains(error) && !message.contains("hunter2"), "{pointer}: {message}");
        }
    }

    #[test]
    fn text_that_is_not_one_json_map_is_refused() {
        assert!(error_of(&format!("{0}{0}", deletion())).contains("not JSON: trailing characters"));
        assert!(error_of(r#"{"request":"#).contains("not JSON: EOF"));
        assert!(error_of("[]").contains("not an AdmissionReview"));
        assert!(error_of(r#"{"request":{"object":{"a":1e999}}}"#).contains("valid numbers"));
    }
}
