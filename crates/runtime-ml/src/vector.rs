use pulp::Arch;

/// Runs `work`, which must be `#[inline(always)]`, compiled for the instructions of `arch`.
///
/// The bound matters. A closure that could be called twice is reached through a shim that is not
/// inlined, and is then compiled for the baseline processor whatever `arch` is.
#[inline(always)]
pub(crate) fn vectorised<R>(arch: Arch, work: impl FnOnce() -> R) -> R {
    arch.dispatch(work)
}
