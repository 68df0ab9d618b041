/// Maps each entry of a table to its entry in a table over some of the same variables.
///
/// The map is the sum of two short lists of offsets, one for the fast-changing variables and one
/// for the rest, so the inner loops do no index arithmetic and the map is far smaller than the
/// table.
#[derive(Clone, Debug)]
pub(super) struct Projection {
    fast: Vec<usize>,
    slow: Vec<usize>,
    /// The number of entries in the smaller table.
    len: usize,
}

impl Projection {
    /// From a table over `whole` to one over `part`. In both, the last variable changes fastest.
    pub(super) fn new(whole: &[usize], part: &[usize], sizes: &[usize]) -> Self {
        let entries =
            |scope: &[usize]| scope.iter().map(|&variable| sizes[variable]).product::<usize>();
        let run = entries(whole).isqrt().max(32);
        let (mut fast, mut slow) = (vec![0], vec![0]);
        for &variable in whole.iter().rev() {
            let stride = part
                .iter()
                .position(|&kept| kept == variable)
                .map_or(0, |at| entries(&part[at + 1..]));
            let offsets = if fast.len() < run { &mut fast } else { &mut slow };
            let block = offsets.len();
            offsets.reserve(block * (sizes[variable] - 1));
            for at in 0..block * (sizes[variable] - 1) {
                offsets.push(offsets[at] + stride);
            }
        }
        Self { fast, slow, len: entries(part) }
    }

    /// Sums `whole` over the variables that the part lacks.
    pub(super) fn sum(&self, whole: &[f64]) -> Vec<f64> {
        let mut part = vec![0.0; self.len];
        for (run, &start) in whole.chunks_exact(self.fast.len()).zip(&self.slow) {
            let part = &mut part[start..];
            run.iter().zip(&self.fast).for_each(|(value, &offset)| part[offset] += value);
        }
        part
    }

    /// Multiplies each entry of `whole` by its entry of `part`.
    pub(super) fn multiply(&self, whole: &mut [f64], part: &[f64]) {
        for (run, &start) in whole.chunks_exact_mut(self.fast.len()).zip(&self.slow) {
            let part = &part[start..];
            run.iter_mut().zip(&self.fast).for_each(|(value, &offset)| *value *= part[offset]);
        }
    }
}
