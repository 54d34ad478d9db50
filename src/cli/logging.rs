//! Logs on standard error: JSON, or text on a terminal.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

/// kube logs each failed request, which its callers here report once and with context.
pub const DEFAULT_FILTER: &str = "warn,driftgate=info,kube_client=off,kube_runtime=off";

pub fn start(filter: Targets) {
    let subscriber = tracing_subscriber::registry().with(filter);
    // A closed standard error must not take the webhook down.
    let format = fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false);
    if stderr().is_terminal() {
        subscriber.with(format).init();
    } else {
        subscriber.with(format.json().flatten_event(true).with_current_span(false).with_span_list(false)).init();
    }
}
