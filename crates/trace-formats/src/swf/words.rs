//! Finding and reading the words of a line, eight bytes at a time.
//!
//! A loop over bytes mispredicts a branch at nearly every word, which would be much of the cost of
//! reading a log.

const LOW_BITS: u64 = u64::from_ne_bytes([1; 8]);
const HIGH_BITS: u64 = LOW_BITS << 7;

/// The words of `line`, which are separated by spaces or control characters.
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte <= b' ').filter(|word| !word.is_empty())
}

/// Fills `edges` with the start and the end of each of the first [`words`], and counts them all.
#[inline]
pub(super) fn find_edges(line: &[u8], edges: &mut [u32]) -> usize {
    let (mut found, mut was_in_word) = (0, 0);
    // A last block that is not full, or is empty, ends the last word.
    for start in (0..=line.len()).step_by(64) {
        let mut in_word = 0;
        for at in (start..line.len().min(start + 64)).step_by(8) {
            let bytes = eight_bytes(line, at);
            let above_space = (((bytes & !HIGH_BITS) + LOW_BITS * 0x5f) | bytes) & HIGH_BITS;
            // The product gathers one bit from each byte into its top byte.
            in_word |= ((above_space >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (at % 64);
        }
        let mut changes = in_word ^ (in_word << 1 | was_in_word);
        was_in_word = in_word >> 63;
        while changes != 0 {
            if let Some(edge) = edges.get_mut(found) {
                *edge = start as u32 + changes.trailing_zeros();
            }
            found += 1;
            changes &= changes - 1;
        }
    }
    found / 2
}

/// The number in the `length` bytes from `start`, if they are from 1 to 8 digits.
#[inline(always)]
pub(super) fn short_whole(line: &[u8], start: usize, length: usize) -> Option<u32> {
    if !(1..=8).contains(&length) {
        return None;
    }
    // The shift drops what follows the word, and gives it leading zeros.
    let digits = (eight_bytes(line, start) ^ (LOW_BITS * 0x30)) << (64 - 8 * length);
    if (digits.wrapping_add(LOW_BITS * 0x76) | digits) & HIGH_BITS != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) as u32 * 10_000 + (fours >> 32) as u32)
}

/// The bytes from `at`, which is within `line`, the first lowest and with zeros past the end.
#[inline(always)]
fn eight_bytes(line: &[u8], at: usize) -> u64 {
    match (line[at..].first_chunk(), line.last_chunk()) {
        (Some(&bytes), _) => u64::from_le_bytes(bytes),
        (None, Some(&last)) => u64::from_le_bytes(last) >> (8 * (at + 8 - line.len())),
        (None, None) => line[at..].iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::with_cases(2000) })]

        #[test]
        fn words_and_numbers_are_those_that_the_plain_way_finds(
            line in prop::collection::vec(prop_oneof![6 => b'0'..=b'9', 2 => Just(b' '), 1 => any::<u8>()], 0..200),
        ) {
            let mut edges = [0; 200];
            prop_assert_eq!(find_edges(&line, &mut edges[..6]), words(&line).count());
            find_edges(&line, &mut edges);
            for (word, edges) in words(&line).zip(edges.chunks(2)) {
                let (start, end) = (edges[0] as usize, edges[1] as usize);
                prop_assert_eq!(&line[start..end], word);
                let is_short_whole = word.len() <= 8 && word.iter().all(u8::is_ascii_digit);
                let number = is_short_whole.then(|| str::from_utf8(word).unwrap().parse().unwrap());
                prop_assert_eq!(short_whole(&line, start, word.len()), number);
            }
        }
    }
}
