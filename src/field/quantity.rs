//! Kubernetes quantities, with exact arithmetic.

/// `digits × 10^exponent`, with no trailing zero in `digits`, so that equal values are equal structs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Quantity {
    digits: i128,
    exponent: i32,
}

impl Quantity {
    /// `None` if the text is no quantity, or needs more than 38 significant digits.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        let digits = whole
            .chars()
            .chain(fraction.chars())
            .try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit.to_digit(10)?.into()))?;
        let (binary, decimal) = powers(suffix)?;
        let sign = if text.starts_with('-') { -1 } else { 1 };
        Self::new(digits.checked_mul(sign << binary)?, decimal.checked_sub(fraction.len().try_into().ok()?)?)
    }

    fn new(mut digits: i128, mut exponent: i32) -> Option<Self> {
        if digits == 0 {
            return Some(Self { digits, exponent: 0 });
        }
        while digits % 10 == 0 {
            digits /= 10;
            exponent = exponent.checked_add(1)?;
        }
        Some(Self { digits, exponent })
    }

    /// Rounds away from zero to a multiple of `10^exponent`, as the API server does.
    pub fn rounded_up(self, exponent: i32) -> Self {
        if self.exponent >= exponent {
            return self;
        }
        let divisor = 10_i128.checked_pow(exponent.abs_diff(self.exponent));
        // `digits` ends in no zero, so the division always leaves a remainder.
        let digits = divisor.map_or(0, |divisor| self.digits / divisor) + self.digits.signum();
        Self::new(digits, exponent).unwrap_or(self)
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }
}

/// A suffix as powers of two and of ten.
fn powers(suffix: &str) -> Option<(u32, i32)> {
    Some(match suffix {
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "" => (0, 0),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        Quantity::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (one, other) in [
            ("1000m", "1"),
            ("1.5Gi", "1536Mi"),
            ("1e3", "1k"),
            ("1E", "1E18"),
            (".5", "500m"),
            ("1.", "+1"),
            ("-0", "0Gi"),
            ("1.10", "1.1"),
            ("8Ei", "9223372036854775808"),
            ("-1Ki", "-1024"),
        ] {
            assert_eq!(quantity(one), quantity(other), "{one} and {other}");
        }
    }

    #[test]
    fn near_values_differ() {
        for (one, other) in [("1G", "1Gi"), ("9007199254740993", "9007199254740992"), ("1", "-1"), ("1m", "1M")] {
            assert_ne!(quantity(one), quantity(other));
        }
    }

    #[test]
    fn other_text_is_no_quantity() {
        for text in ["", ".", "Mi", "1K", "1.2.3", "1 Gi", "--1", "1e", "1e99999999999", "10e2147483647"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    #[test]
    fn rounding_goes_away_from_zero() {
        for (text, rounded) in [("0.0001", "1m"), ("1.0011", "1002m"), ("-0.0001", "-1m"), ("1e-99", "1m"), ("2", "2")]
        {
            assert_eq!(quantity(text).rounded_up(-3), quantity(rounded));
        }
    }
}
