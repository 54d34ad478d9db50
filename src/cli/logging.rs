//! Logs on standard error: JSON, or text on a terminal.

use std::fmt::Debug;
use std::io::{IsTerminal, Write, stderr};

use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::{LevelFilter, ParseError, Targets, filter_fn};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, fmt};

pub const DEFAULT_FILTER: &str = "warn,driftgate=info";

/// `Targets` takes a misspelt level for a module's name, and then logs nothing.
pub fn filter(text: &str) -> Result<Targets, String> {
    let text = if text.is_empty() { DEFAULT_FILTER } else { text };
    match text.split(',').find(|part| !part.contains('=') && part.parse::<LevelFilter>().is_err()) {
        Some(word) => Err(format!("{word:?} is no level: write error, warn, info, debug, trace or off")),
        None => text.parse().map_err(|error: ParseError| error.to_string()),
    }
}

pub fn start(filter: Targets) {
    // kube logs a response that it cannot parse, which may be a Secret. Its callers report its failures.
    let not_kube = filter_fn(|metadata| !metadata.target().starts_with("kube_"));
    let subscriber = tracing_subscriber::registry().with(filter).with(not_kube);
    if stderr().is_terminal() {
        subscriber.with(fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false)).init();
    } else {
        subscriber.with(JsonLines).init();
    }
}

/// tracing's own JSON format cannot nest. Here a field named `x.json` holds JSON, and is written as `x`.
struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line(Vec::with_capacity(1024));
        let _ =
            write!(line.0, r#"{{"timestamp":"{:.6}","level":"{}""#, jiff::Timestamp::now(), event.metadata().level());
        event.record(&mut line);
        line.0.extend_from_slice(b"}\n");
        // A closed standard error must not take the webhook down.
        let _ = stderr().write_all(&line.0);
    }
}

struct Line(Vec<u8>);

impl Line {
    fn add_name(&mut self, name: &str) {
        self.0.extend([",\"", name, "\":"].into_iter().flat_map(str::as_bytes));
    }

    fn add(&mut self, field: &Field, value: impl Serialize) {
        self.add_name(field.name());
        let _ = serde_json::to_writer(&mut self.0, &value);
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        let Some(name) = field.name().strip_suffix(".json") else { return self.add(field, value) };
        self.add_name(name);
        self.0.extend_from_slice(value.as_bytes());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.add(field, format_args!("{value:?}"));
    }
}
