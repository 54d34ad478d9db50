//! Finds the end of a string, map or list, many bytes at a time.

use wide::u8x16;

const BLOCK_BYTES: usize = 64;

/// The position of the first quote or backslash.
#[inline(always)]
pub(super) fn next_quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    // Most strings end within these bytes, where calling `memchr` would cost more than the search.
    for (number, chunk) in bytes.as_chunks().0.iter().take(3).enumerate() {
        let chunk = u8x16::from_array(*chunk);
        let found = (chunk.simd_eq(u8x16::splat(b'"')) | chunk.simd_eq(u8x16::splat(b'\\'))).to_bitmask();
        if found != 0 {
            return Some(16 * number + found.trailing_zeros() as usize);
        }
    }
    memchr::memchr2(b'"', b'\\', bytes)
}

/// The length of the string that the bytes start with, with its quotes.
pub(super) fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        length += next_quote_or_backslash(bytes.get(length..)?)? + 1;
        if bytes.get(length - 1) == Some(&b'"') {
            return Some(length);
        }
        length += 1;
    }
}

/// The length of the map or list that the bytes start with. It only counts the brackets outside strings.
pub(super) fn container_length(bytes: &[u8]) -> Option<usize> {
    let (blocks, tail) = bytes.as_chunks();
    let mut nesting = Nesting::default();
    for (number, block) in blocks.iter().enumerate() {
        if let Some(end) = nesting.end_in(block) {
            return Some(BLOCK_BYTES * number + end + 1);
        }
    }
    let mut padded = [b' '; BLOCK_BYTES];
    padded.get_mut(..tail.len())?.copy_from_slice(tail);
    Some(BLOCK_BYTES * blocks.len() + nesting.end_in(&padded)? + 1)
}

/// What one block hands to the next. Each mask below has one bit for each byte of a block, the first byte's lowest.
#[derive(Default)]
struct Nesting {
    depth: usize,
    is_in_string: bool,
    /// The block before ended in the backslash of an escape.
    starts_escaped: bool,
}

impl Nesting {
    /// The position of the bracket that closes the outermost one.
    #[inline]
    fn end_in(&mut self, block: &[u8; BLOCK_BYTES]) -> Option<usize> {
        let escaped = self.escaped(positions_of(block, b'\\', 0));
        let in_strings = self.in_strings(positions_of(block, b'"', 0) & !escaped);
        // `[` and `{` differ only in this bit, as do `]` and `}`.
        let opening = positions_of(block, b'{', 0x20) & !in_strings;
        let closing = positions_of(block, b'}', 0x20) & !in_strings;
        // Most brackets in `fieldsV1` are those of a `{}`, which need no counting unless it is the outermost.
        let empty = opening & closing >> 1 & !1;
        let mut brackets = (opening | closing) & !(empty | empty << 1);
        while brackets != 0 {
            let position = brackets.trailing_zeros();
            self.depth = (self.depth + 2 * (opening >> position & 1) as usize).checked_sub(1)?;
            if self.depth == 0 {
                return Some(position as usize);
            }
            brackets &= brackets - 1;
        }
        None
    }

    /// The bytes that follow the backslash of an escape.
    fn escaped(&mut self, backslashes: u64) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.starts_escaped));
        let mut left = backslashes & !escaped;
        while left != 0 {
            let first = left & left.wrapping_neg();
            escaped |= first << 1;
            self.starts_escaped = first >> 63 == 1;
            left &= !(first | first << 1);
        }
        escaped
    }

    /// The bytes that have an odd number of quotes up to them.
    fn in_strings(&mut self, quotes: u64) -> u64 {
        let odd = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ odd << shift);
        let in_strings = if self.is_in_string { !odd } else { odd };
        self.is_in_string = in_strings >> 63 == 1;
        in_strings
    }
}

/// The bytes that equal `wanted`, whatever they have in the `ignored` bits.
#[inline]
fn positions_of(block: &[u8; BLOCK_BYTES], wanted: u8, ignored: u8) -> u64 {
    block.as_chunks().0.iter().enumerate().fold(0, |mask, (number, chunk)| {
        let equal = (u8x16::from_array(*chunk) | u8x16::splat(ignored)).simd_eq(u8x16::splat(wanted | ignored));
        mask | u64::from(equal.to_bitmask()) << (16 * number)
    })
}
