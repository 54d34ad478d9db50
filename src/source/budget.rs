//! How often denials may make a source fetch.

use std::time::{Duration, Instant};

pub const BURST: u32 = 30;
const REFILL: Duration = Duration::from_secs(2);

/// A token bucket, kept as the time at which it is full again.
pub struct Budget {
    full_at: Instant,
}

impl Budget {
    pub fn full(now: Instant) -> Self {
        Self { full_at: now }
    }

    pub fn spend(&mut self, now: Instant) -> bool {
        let full_at = self.full_at.max(now) + REFILL;
        let affordable = full_at.duration_since(now) <= REFILL * BURST;
        if affordable {
            self.full_at = full_at;
        }
        affordable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_a_burst_then_a_trickle_and_saves_up_no_more_than_a_burst() {
        let start = Instant::now();
        let mut budget = Budget::full(start);
        let mut allowed_at = |now| (0..1000).filter(|_| budget.spend(now)).count() as u32;
        assert_eq!(allowed_at(start), BURST);
        assert_eq!(allowed_at(start + REFILL / 2), 0);
        assert_eq!(allowed_at(start + REFILL * 3), 3);
        assert_eq!(allowed_at(start + REFILL * 1000), BURST);
    }
}
