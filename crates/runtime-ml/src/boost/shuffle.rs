//! One row against 32 trees at a time, with AVX2.
//!
//! Each tree of a group needs the bin of a different column. A byte shuffle fetches all 32 from a
//! table of 16 columns in one instruction, which no compiler finds by itself.

use std::arch::x86_64::__m256i;

use pulp::x86::V3;
use pulp::{Arch, cast};

use super::lanes::{GROUP, MAX_SHUFFLED_INPUTS, Tests};

const TABLE: usize = 16;

/// The proof that AVX2 may be used, if `arch` includes it.
#[inline(always)]
pub(super) fn avx2(arch: Arch) -> Option<V3> {
    match arch {
        Arch::V3(avx2) => Some(avx2),
        Arch::V4(avx512) => Some(*avx512),
        _ => None,
    }
}

/// How many of `borders` are below `value`.
#[inline(always)]
pub(super) fn count_below(simd: V3, borders: &[[f32; 16]], value: f32) -> u8 {
    let value = simd.splat_f32x8(value);
    let mut count = 0;
    for &borders in borders {
        for half in cast::<_, [pulp::f32x8; 2]>(borders) {
            count += simd.avx._mm256_movemask_ps(cast(simd.cmp_lt_f32x8(half, value))).count_ones();
        }
    }
    count as u8
}

/// A row's bins as shuffle tables.
///
/// A shuffle gives 0 for a negative index. An index is lowered by 16 from table to table, so it
/// picks from its own table and from all before it. Each table is stored XORed with the one before,
/// and the picks are XORed together, which leaves the byte from its own.
pub(super) struct RowBins {
    simd: V3,
    tables: [__m256i; MAX_SHUFFLED_INPUTS / TABLE],
    used: usize,
}

impl RowBins {
    #[inline(always)]
    pub(super) fn new(simd: V3, bins: &[u8; MAX_SHUFFLED_INPUTS], inputs: usize) -> Self {
        let mut tables = [simd.avx._mm256_setzero_si256(); _];
        let mut before = tables[0];
        for (table, &bins) in tables.iter_mut().zip(bins.as_chunks::<TABLE>().0) {
            let own = simd.avx2._mm256_broadcastsi128_si256(cast(bins));
            *table = simd.avx2._mm256_xor_si256(own, before);
            before = own;
        }
        Self { simd, tables, used: inputs.div_ceil(TABLE) }
    }

    /// The leaf that the row reaches in each tree of a group.
    #[inline(always)]
    pub(super) fn leaves(&self, levels: &[Tests]) -> [u8; GROUP] {
        let V3 { avx, avx2, .. } = self.simd;
        let (one, step) = (avx._mm256_set1_epi8(1), avx._mm256_set1_epi8(TABLE as i8));
        let mut leaves = avx._mm256_setzero_si256();
        for level in levels {
            let [low, high]: [__m256i; 2] = cast(level.inputs);
            // Packing interleaves the halves of its two arguments; the permutation undoes that.
            let mut inputs =
                avx2._mm256_permute4x64_epi64::<0b11_01_10_00>(avx2._mm256_packus_epi16(low, high));
            let mut bins = avx._mm256_setzero_si256();
            for &table in &self.tables[..self.used] {
                bins = avx2._mm256_xor_si256(bins, avx2._mm256_shuffle_epi8(table, inputs));
                inputs = avx2._mm256_sub_epi8(inputs, step);
            }
            let above = avx2._mm256_min_epu8(avx2._mm256_subs_epu8(bins, cast(level.borders)), one);
            leaves = avx2._mm256_or_si256(avx2._mm256_add_epi8(leaves, leaves), above);
        }
        cast(leaves)
    }
}
