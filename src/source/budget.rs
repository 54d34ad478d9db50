//! How often denials may make a source fetch.

use std::collections::HashMap;
use std::time::{Duration, Instant};

pub const BURST: u32 = 30;
const REFILL: Duration = Duration::from_secs(2);
/// All writers together get as much as this many would alone.
const SHARES: u32 = 4;

/// Each writer has a share, so that a looping controller does not use up that of a person who has just pushed.
pub struct Budget {
    of_all: Bucket,
    by_writer: HashMap<String, Bucket>,
}

impl Budget {
    pub fn full(now: Instant) -> Self {
        Self { of_all: Bucket { full_at: now }, by_writer: HashMap::new() }
    }

    pub fn spend(&mut self, writer: &str, now: Instant) -> bool {
        self.by_writer.retain(|_, bucket| bucket.full_at > now);
        let own = self.by_writer.get(writer).copied().unwrap_or(Bucket { full_at: now });
        let Some((own, of_all)) = own.less_one(REFILL, now).zip(self.of_all.less_one(REFILL / SHARES, now)) else {
            return false;
        };
        self.by_writer.insert(writer.to_owned(), own);
        self.of_all = of_all;
        true
    }
}

/// A token bucket, kept as the time at which it is full again.
#[derive(Clone, Copy)]
struct Bucket {
    full_at: Instant,
}

impl Bucket {
    fn less_one(self, refill: Duration, now: Instant) -> Option<Self> {
        let full_at = self.full_at.max(now) + refill;
        (full_at.duration_since(now) <= REFILL * BURST).then_some(Self { full_at })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_a_burst_then_a_trickle_and_saves_up_no_more_than_a_burst() {
        let start = Instant::now();
        let mut budget = Budget::full(start);
        let mut allowed_at = |now| (0..1000).filter(|_| budget.spend("loop", now)).count() as u32;
        assert_eq!(allowed_at(start), BURST);
        assert_eq!(allowed_at(start + REFILL / 2), 0);
        assert_eq!(allowed_at(start + REFILL * 3), 3);
        assert_eq!(allowed_at(start + REFILL * 1000), BURST);
    }

    #[test]
    fn one_writer_leaves_some_for_others_and_many_are_bounded_together() {
        let now = Instant::now();
        let mut budget = Budget::full(now);
        while budget.spend("loop", now) {}
        let others = (0..1000).filter(|writer| budget.spend(&writer.to_string(), now)).count() as u32;
        assert_eq!(others, BURST * (SHARES - 1));
    }
}
