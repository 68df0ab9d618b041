//! Loops that use rayon's threads where the `parallel` feature is on.
//!
//! Callers cut their work into pieces that do not depend on the number of threads, and combine
//! the results in order, so threads never change a result.

#[cfg(feature = "parallel")]
use rayon::prelude::*;

/// Below about this many simple operations, waking a thread costs more than it saves.
#[cfg(feature = "parallel")]
const MIN_WORK: usize = 50_000;

/// Maps `items` in order. `work` is a rough count of the operations in all.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: usize,
    function: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    #[cfg(feature = "parallel")]
    if work >= MIN_WORK && rayon::current_num_threads() > 1 {
        let items: Vec<T> = items.into_iter().collect();
        return items.into_par_iter().map(function).collect();
    }
    let _ = work;
    items.into_iter().map(function).collect()
}
