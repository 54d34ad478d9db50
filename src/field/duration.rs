//! Durations as Go reads and prints them.

use std::fmt;

const SECOND: u128 = 1_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GoDuration {
    nanoseconds: i64,
}

impl GoDuration {
    pub fn is_zero(self) -> bool {
        self.nanoseconds == 0
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
        if rest == "0" {
            return Some(Self { nanoseconds: 0 });
        }
        let is_number = |c: char| c.is_ascii_digit() || c == '.';
        let mut total = 0_u128;
        loop {
            let (number, tail) = rest.split_at(rest.find(|c| !is_number(c)).filter(|end| *end > 0)?);
            let (unit, tail) = tail.split_at(tail.find(is_number).unwrap_or(tail.len()));
            total = total.checked_add(nanoseconds(number, unit)?)?;
            rest = tail;
            if rest.is_empty() {
                let sign = if text.starts_with('-') { -1 } else { 1 };
                return Some(Self { nanoseconds: (i128::try_from(total).ok()? * sign).try_into().ok()? });
            }
        }
    }
}

fn nanoseconds(number: &str, unit: &str) -> Option<u128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => 60 * SECOND,
        "h" => 3_600 * SECOND,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(unit)? / 10_u128.checked_pow(fraction.len().try_into().ok()?)?)
}

/// Go's canonical form, which an operator writes back: `720h0m0s`.
impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = u128::from(self.nanoseconds.unsigned_abs());
        if self.nanoseconds < 0 {
            f.write_str("-")?;
        }
        let (rest, places, unit) = match total {
            0 => (0, 0, "s"),
            1..1_000 => (total, 0, "ns"),
            1_000..1_000_000 => (total, 3, "µs"),
            1_000_000..SECOND => (total, 6, "ms"),
            _ => (total % (60 * SECOND), 9, "s"),
        };
        match total / (60 * SECOND) {
            0 => {}
            minutes @ 1..60 => write!(f, "{minutes}m")?,
            minutes => write!(f, "{}h{}m", minutes / 60, minutes % 60)?,
        }
        let scale = 10_u128.pow(places);
        let fraction = format!(".{:0width$}", rest % scale, width = places as usize);
        write!(f, "{}{}{unit}", rest / scale, fraction.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spellings_have_gos_canonical_form() {
        for (text, canonical) in [
            ("720h", "720h0m0s"),
            ("90s", "1m30s"),
            ("1.5h", "1h30m0s"),
            ("0", "0s"),
            ("1500ms", "1.5s"),
            ("-1us", "-1µs"),
            (".5ms", "500µs"),
            ("1h1ns", "1h0m0.000000001s"),
            ("10s", "10s"),
        ] {
            assert_eq!(GoDuration::parse(text).unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn other_text_is_no_duration() {
        for text in ["", "1", "h", "1d", "1.2.3s", ".s", "1h ", "-", "9999999h"] {
            assert_eq!(GoDuration::parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_canonical_form_reads_back(value: i64, shift in 0..64_u32) {
            let duration = GoDuration { nanoseconds: value >> shift };
            prop_assert_eq!(GoDuration::parse(&duration.to_string()), Some(duration));
        }
    }
}
