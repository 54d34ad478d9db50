//! Prometheus metrics. No label takes its value from a request, so the series are bounded.

use std::time::{Duration, SystemTime};

use arc_swap::ArcSwapOption;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

use crate::cluster::Coverage;
use crate::decision::{Phase, Verdict};

type Labels<const N: usize> = [(&'static str, &'static str); N];

const SECONDS: [f64; 13] = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 5.0];

#[derive(Clone, Copy)]
enum Outcome {
    Allowed,
    Warned,
    Patched,
    Denied,
    Malformed,
    Unfinished,
}

/// In the order of [`Outcome`].
const OUTCOMES: [&str; 6] = ["allowed", "warned", "patched", "denied", "malformed", "unfinished"];

/// The series that every review counts in, so that none has to be looked up.
struct WebhookSeries {
    outcomes: [Counter; OUTCOMES.len()],
    durations: Histogram,
}

/// What accumulates between scrapes. The rest is read from the state on each one.
pub struct Metrics {
    pub(super) reviews: Family<Labels<2>, Counter>,
    pub(super) durations: Family<Labels<1>, Histogram>,
    pub(super) findings: Family<Labels<3>, Counter>,
    pub(super) held_fields: Counter,
    pub(super) last_scan: ArcSwapOption<ScanSummary>,
    pub dropped_log_lines: Counter,
    mutate: WebhookSeries,
    validate: WebhookSeries,
}

pub struct ScanSummary {
    pub drifted: usize,
    pub missing: usize,
    pub unchecked: usize,
    pub coverage: Coverage,
    pub finished: SystemTime,
}

impl Default for Metrics {
    fn default() -> Self {
        let reviews = Family::<_, Counter>::default();
        let durations = Family::<_, Histogram>::new_with_constructor(|| Histogram::new(SECONDS));
        // They exist from the start, since a series that starts at one hides its first increase from Prometheus.
        let [mutate, validate] = [("webhook", "mutate"), ("webhook", "validate")].map(|webhook| WebhookSeries {
            outcomes: OUTCOMES.map(|outcome| reviews.get_or_create_owned(&[webhook, ("outcome", outcome)])),
            durations: durations.get_or_create_owned(&[webhook]),
        });
        let (findings, held_fields, last_scan, dropped_log_lines) = Default::default();
        Self { reviews, durations, findings, held_fields, last_scan, dropped_log_lines, mutate, validate }
    }
}

impl Metrics {
    pub fn count_review(&self, phase: Phase, verdict: Option<&Verdict>, took: Duration) {
        let outcome = match verdict {
            Some(Verdict { allowed: false, .. }) => Outcome::Denied,
            Some(Verdict { patch: Some(_), .. }) => Outcome::Patched,
            Some(Verdict { warnings, .. }) if !warnings.is_empty() => Outcome::Warned,
            _ => Outcome::Allowed,
        };
        self.count(phase, outcome);
        self.series(phase).durations.observe(took.as_secs_f64());
        let Some(verdict) = verdict else { return };
        if !verdict.held.is_empty() && !verdict.dry_run {
            self.held_fields.inc_by(verdict.held.len() as u64);
        }
        for finding in &verdict.findings {
            let labels = [
                ("type", finding.change.kind.as_str()),
                ("action", finding.action.as_str()),
                ("writer", verdict.writer.as_str()),
            ];
            self.findings.get_or_create(&labels).inc();
        }
    }

    pub fn count_refusal(&self, phase: Phase) {
        self.count(phase, Outcome::Malformed);
    }

    pub fn count_unfinished(&self, phase: Phase) {
        self.count(phase, Outcome::Unfinished);
    }

    pub fn record_scan(&self, summary: ScanSummary) {
        self.last_scan.store(Some(summary.into()));
    }

    fn count(&self, phase: Phase, outcome: Outcome) {
        self.series(phase).outcomes[outcome as usize].inc();
    }

    fn series(&self, phase: Phase) -> &WebhookSeries {
        match phase {
            Phase::Mutate => &self.mutate,
            Phase::Validate => &self.validate,
        }
    }
}
