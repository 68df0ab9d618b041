//! Scoring with the shuffles of AVX2 and AVX-512, which no compiler finds by itself.
//!
//! One row is tested against 32 trees at a time. Each needs the bin of a different column, and a
//! byte shuffle fetches all 32 from a table of 16 columns in one instruction. For a batch, a tree's
//! leaves are held in registers and picked for 16 rows at a time.

use std::arch::x86_64::{__m256i, __m512i};

use pulp::x86::{V3, V4};
use pulp::{Arch, cast};

use super::lanes::{BATCH, GROUP, MAX_SHUFFLED_INPUTS, Tests};
use crate::vector::look_up;

const TABLE: usize = 16;
/// The tables that an index can reach before its sign bit is set.
const HALF: usize = 128 / TABLE;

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
/// and the picks are XORed together, which leaves the byte from its own. The second half of the
/// tables is read in the same way, with the indices' signs flipped.
pub(super) struct RowBins {
    simd: V3,
    tables: [__m256i; MAX_SHUFFLED_INPUTS / TABLE],
    used: usize,
}

impl RowBins {
    #[inline(always)]
    pub(super) fn new(simd: V3, bins: &[u8; MAX_SHUFFLED_INPUTS], inputs: usize) -> Self {
        let mut tables = [simd.avx._mm256_setzero_si256(); MAX_SHUFFLED_INPUTS / TABLE];
        let bins = bins.as_chunks::<TABLE>().0;
        for (tables, bins) in tables.chunks_mut(HALF).zip(bins.chunks(HALF)) {
            let mut before = simd.avx._mm256_setzero_si256();
            for (table, &bins) in tables.iter_mut().zip(bins) {
                let own = simd.avx2._mm256_broadcastsi128_si256(cast(bins));
                *table = simd.avx2._mm256_xor_si256(own, before);
                before = own;
            }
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
            for tables in self.tables[..self.used].chunks(HALF) {
                let mut indices = inputs;
                for &table in tables {
                    bins = avx2._mm256_xor_si256(bins, avx2._mm256_shuffle_epi8(table, indices));
                    indices = avx2._mm256_subs_epi8(indices, step);
                }
                inputs = avx2._mm256_xor_si256(inputs, avx._mm256_set1_epi8(i8::MIN));
            }
            let above = avx2._mm256_min_epu8(avx2._mm256_subs_epu8(bins, cast(level.borders)), one);
            leaves = avx2._mm256_or_si256(avx2._mm256_add_epi8(leaves, leaves), above);
        }
        cast(leaves)
    }
}

/// Adds each row's leaf of every tree to its total. No leaf's index may reach `LEAVES`.
#[inline(always)]
pub(super) fn add_leaves<const LEAVES: usize, const TREES: usize>(
    simd: V4,
    totals: &mut [i32; BATCH],
    leaves: &[[u8; BATCH]; TREES],
    values: [&[i32; 256]; TREES],
) {
    let avx = simd.avx512f;
    for (at, totals) in totals.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        let mut sums: __m512i = cast(*totals);
        for (leaves, values) in leaves.iter().zip(values) {
            let indices = avx._mm512_cvtepu8_epi32(cast(leaves.as_chunks::<16>().0[at]));
            let table: &[[u32; 16]; 16] = pulp::bytemuck::cast_ref(values);
            let mut picked = look_up(simd, &table[..LEAVES.min(128) / 16], indices);
            if LEAVES > 128 {
                let is_high = avx._mm512_test_epi32_mask(indices, avx._mm512_set1_epi32(128));
                let high = look_up(simd, &table[8..], indices);
                picked = avx._mm512_mask_blend_epi32(is_high, picked, high);
            }
            sums = avx._mm512_add_epi32(sums, picked);
        }
        *totals = cast(sums);
    }
}
