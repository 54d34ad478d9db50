//! Logs on standard error: JSON, or text on a terminal.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, IsTerminal, Write, stderr};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use serde::Serialize;
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::{LevelFilter, ParseError, Targets, filter_fn};
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, fmt};

use crate::server::{JSON_MEMBERS_FIELD, LogFile, LogQueue};

pub const DEFAULT_FILTER: &str = "warn,driftgate=info";
/// How long the exit waits for the log's reader.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// `Targets` takes a misspelt level for a module's name, and then logs nothing.
pub fn filter(text: &str) -> Result<Targets, String> {
    let text = if text.is_empty() { DEFAULT_FILTER } else { text };
    match text.split(',').find(|part| !part.contains('=') && part.parse::<LevelFilter>().is_err()) {
        Some(word) => Err(format!("{word:?} is no level: write error, warn, info, debug, trace or off")),
        None => text.parse().map_err(|error: ParseError| error.to_string()),
    }
}

/// Dropping it writes out the lines that are still queued.
pub struct Logging {
    queue: Option<Arc<LogQueue>>,
}

impl Drop for Logging {
    fn drop(&mut self) {
        self.queue.iter().for_each(|queue| queue.drain(DRAIN_TIMEOUT));
    }
}

pub fn start(filter: Targets, dropped_lines: Counter) -> io::Result<Logging> {
    let output = File::from(stderr().as_fd().try_clone_to_owned()?);
    // A file has no reader to wait for.
    if output.metadata()?.is_file() {
        subscribe(filter, Arc::new(LogFile::start(output)));
        return Ok(Logging { queue: None });
    }
    let queue = LogQueue::start(output, dropped_lines)?;
    subscribe(filter, Arc::clone(&queue));
    Ok(Logging { queue: Some(queue) })
}

fn subscribe(filter: Targets, output: impl for<'a> MakeWriter<'a> + Send + Sync + 'static) {
    // kube logs a response that it cannot parse, which may be a Secret. Its callers report its failures.
    let not_kube = filter_fn(|metadata| !metadata.target().starts_with("kube_"));
    let subscriber = tracing_subscriber::registry().with(filter).with(not_kube);
    if stderr().is_terminal() {
        subscriber.with(fmt::layer().with_writer(output).with_target(false).log_internal_errors(false)).init();
    } else {
        subscriber.with(JsonLines(output)).init();
    }
}

/// tracing's own JSON format cannot nest, which a write's findings need.
struct JsonLines<W>(W);

impl<S: Subscriber, W: for<'a> MakeWriter<'a> + 'static> Layer<S> for JsonLines<W> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line(Vec::with_capacity(1024));
        let _ =
            write!(line.0, r#"{{"timestamp":"{:.6}","level":"{}""#, jiff::Timestamp::now(), event.metadata().level());
        event.record(&mut line);
        line.0.extend_from_slice(b"}\n");
        // A full disk must not take the webhook down.
        let mut output = self.0.make_writer();
        let _ = output.write_all(&line.0);
        // A judged write's line is flushed by its review.
        if event.metadata().fields().field(JSON_MEMBERS_FIELD).is_none() {
            let _ = output.flush();
        }
    }
}

struct Line(Vec<u8>);

impl Line {
    fn add(&mut self, field: &Field, value: impl Serialize) {
        self.0.extend([",\"", field.name(), "\":"].into_iter().flat_map(str::as_bytes));
        let _ = serde_json::to_writer(&mut self.0, &value);
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, value);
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
        if field.name() == JSON_MEMBERS_FIELD {
            let _ = write!(self.0, ",{value:?}");
        } else {
            self.add(field, format_args!("{value:?}"));
        }
    }
}
