//! What the vectorised loops share.

use pulp::Arch;

/// Runs `work`, which must be `#[inline(always)]`, compiled for the instructions of `arch`.
///
/// The bound matters. A closure that could be called twice is reached through a shim that is not
/// inlined, and is then compiled for the baseline processor whatever `arch` is.
#[inline(always)]
pub(crate) fn vectorised<R>(arch: Arch, work: impl FnOnce() -> R) -> R {
    arch.dispatch(work)
}

/// An integer that orders as [`f32::total_cmp`] does, and that compares in one instruction.
#[inline(always)]
pub(crate) fn order_key(value: f32) -> i32 {
    flip_if_negative(value.to_bits() as i32)
}

/// The number that has this [`order_key`].
#[inline(always)]
pub(crate) fn from_order_key(key: i32) -> f32 {
    f32::from_bits(flip_if_negative(key) as u32)
}

#[inline(always)]
fn flip_if_negative(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

/// Sixteen look-ups at once in a table of 16, 32, 64 or 128 words, each index modulo its length.
///
/// The table is read as whole registers and permuted, which is several times as quick as a gather.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn look_up(
    simd: pulp::x86::V4,
    table: &[[u32; 16]],
    indices: std::arch::x86_64::__m512i,
) -> std::arch::x86_64::__m512i {
    use pulp::cast;

    let avx = simd.avx512f;
    macro_rules! among_32 {
        ($at:expr) => {
            avx._mm512_permutex2var_epi32(cast(table[$at]), indices, cast(table[$at + 1]))
        };
    }
    macro_rules! by_bit {
        ($bit:expr, $clear:expr, $set:expr) => {{
            let is_set = avx._mm512_test_epi32_mask(indices, avx._mm512_set1_epi32($bit));
            avx._mm512_mask_blend_epi32(is_set, $clear, $set)
        }};
    }
    match table.len() {
        1 => avx._mm512_permutexvar_epi32(indices, cast(table[0])),
        2 => among_32!(0),
        4 => by_bit!(32, among_32!(0), among_32!(2)),
        _ => by_bit!(
            64,
            by_bit!(32, among_32!(0), among_32!(2)),
            by_bit!(32, among_32!(4), among_32!(6))
        ),
    }
}
