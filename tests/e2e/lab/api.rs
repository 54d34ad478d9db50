//! Direct calls to the API server.

use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::Value;

use super::Outcome;

#[derive(Clone)]
pub struct Api {
    pub(super) client: Client,
    pub(super) url: String,
    pub(super) token: &'static str,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// A body that is not JSON is a string here.
    pub body: Value,
    /// The text of each warning, unquoted.
    pub warnings: Vec<String>,
}

impl Api {
    pub fn get(&self, path: &str) -> Reply {
        self.call(Method::GET, path, "application/json", None)
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.call(Method::DELETE, path, "application/json", None)
    }

    pub fn create(&self, path: &str, object: &Value) -> Reply {
        self.call(Method::POST, path, "application/json", Some(object))
    }

    pub fn replace(&self, path: &str, object: &Value) -> Reply {
        self.call(Method::PUT, path, "application/json", Some(object))
    }

    pub fn merge(&self, path: &str, patch: &Value) -> Reply {
        self.call(Method::PATCH, path, "application/merge-patch+json", Some(patch))
    }

    pub fn json_patch(&self, path: &str, patch: &Value) -> Reply {
        self.call(Method::PATCH, path, "application/json-patch+json", Some(patch))
    }

    /// A server-side apply. The path needs `?fieldManager=`.
    pub fn apply(&self, path: &str, object: &Value) -> Reply {
        self.call(Method::PATCH, path, "application/apply-patch+yaml", Some(object))
    }

    pub fn call(&self, method: Method, path: &str, content_type: &str, body: Option<&Value>) -> Reply {
        self.try_call(method, path, content_type, body).unwrap()
    }

    /// Fails if the API server drops the connection.
    pub fn try_call(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> reqwest::Result<Reply> {
        let response = self
            .client
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(self.token)
            .header("content-type", content_type)
            .body(body.map(Value::to_string).unwrap_or_default())
            .send()?;
        let warnings = response.headers().get_all("warning").iter();
        let warnings = warnings.map(|header| unquote(header.as_bytes())).collect();
        let status = response.status().as_u16();
        let text = response.text()?;
        Ok(Reply { status, body: serde_json::from_str(&text).unwrap_or(Value::String(text)), warnings })
    }

    pub(super) fn is_ready(&self) -> bool {
        // The default namespace appears a moment after readiness.
        ["/readyz", "/api/v1/namespaces/default"].iter().all(|path| {
            let request = self.client.get(format!("{}{path}", self.url)).bearer_auth(self.token);
            request.send().is_ok_and(|response| response.status().is_success())
        })
    }
}

impl Reply {
    /// The reply as kubectl would show it, for the assertions of [`Outcome`].
    pub fn outcome(&self) -> Outcome {
        let failed = self.status >= 300;
        let failure = self.body["message"].as_str().filter(|_| failed);
        let lines: Vec<_> = self.warnings.iter().map(String::as_str).chain(failure).collect();
        Outcome { code: Some(failed.into()), stdout: self.body.to_string(), stderr: lines.join("\n") }
    }
}

fn unquote(header: &[u8]) -> String {
    serde_json::from_slice(header.strip_prefix(b"299 - ").unwrap()).unwrap()
}
