//! The present pace of a series, from the slopes between its last few blocks.

pub(super) const MAX_SLOPES: usize = 16;
/// The fewest slopes that show a pace.
const LEAST_SLOPES: usize = 3;
/// The standard deviations that mark a jump, and the standard errors that mark a change of pace.
const SURPRISE_DEVIATIONS: f64 = 5.0;
/// Paces that differ by less than this share are the same.
const SAME_PACE: f64 = 0.25;

#[derive(Debug, Default)]
pub(super) struct Pace {
    /// The first slope at the present pace.
    pub(super) start: usize,
    pub(super) slope: f64,
    pub(super) standard_error: f64,
    /// Whether a random walk would rarely keep such a pace.
    pub(super) is_significant: bool,
}

pub(super) fn fit(slopes: &[f64]) -> Pace {
    if slopes.len() < LEAST_SLOPES {
        return Pace::default();
    }
    let jump = jump(slopes);
    let mut kept = [0.0; MAX_SLOPES];
    let others = slopes[..jump.start].iter().chain(&slopes[jump.end..]);
    kept.iter_mut().zip(others).for_each(|(to, from)| *to = *from);
    let kept = &kept[..slopes.len() - jump.len()];
    let change = change_of_pace(kept);
    let present = &kept[change..];

    let (count, SlopeMoments { mean, squares, .. }) =
        (present.len() as f64, SlopeMoments::of(present.iter()));
    // Noise around a line makes neighbouring slopes err in opposite ways, which cancels in the mean.
    let products: f64 = present.array_windows().map(|[a, b]| (a - mean) * (b - mean)).sum();
    let squares = (squares + 2.0 * products).max(squares / 3.0).min(squares);
    let standard_error = libm::sqrt(squares / (count - 1.0) / count);
    Pace {
        start: if change > 0 && change >= jump.start { change + jump.len() } else { change },
        slope: mean,
        standard_error,
        is_significant: mean.abs() > (3.5 + 12.0 / count) * standard_error,
    }
}

/// The slopes around the one that is far from all others, if any is. A jump inside a block shows
/// on both sides of it.
fn jump(slopes: &[f64]) -> core::ops::Range<usize> {
    let mean = SlopeMoments::of(slopes.iter()).mean;
    let distance = |&at: &usize| (slopes[at] - mean).abs();
    let far = (0..slopes.len()).max_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
    let around = far.saturating_sub(1)..slopes.len().min(far + 2);
    let rest = SlopeMoments::of(slopes[..around.start].iter().chain(&slopes[around.end..]));
    let limit =
        SURPRISE_DEVIATIONS * libm::sqrt(rest.squares / (rest.count - 1.0)) + rest.mean.abs();
    let is_jump = rest.count > LEAST_SLOPES as f64 && (slopes[far] - rest.mean).abs() > limit;
    if is_jump { around } else { 0..0 }
}

/// The place that best splits the slopes into two paces, or 0 if they have one.
fn change_of_pace(slopes: &[f64]) -> usize {
    let SlopeMoments { count, mean, squares } = SlopeMoments::of(slopes.iter());
    let (mut sum, mut best) = (0.0, (0, 0.0, 0.0));
    for (before, slope) in (1..).zip(&slopes[..slopes.len() - LEAST_SLOPES]) {
        sum += slope - mean;
        let explained = sum * sum * count / (before as f64 * (count - before as f64));
        if before >= LEAST_SLOPES && explained > best.1 {
            best = (before, explained, sum);
        }
    }
    let (place, explained, sum) = best;
    let (earlier, later) = (mean + sum / place as f64, mean - sum / (count - place as f64));
    let is_clear = explained * (count - 2.0)
        > SURPRISE_DEVIATIONS * SURPRISE_DEVIATIONS * (squares - explained);
    let is_large = (later - earlier).abs() > SAME_PACE * earlier.abs().max(later.abs());
    if is_clear && is_large { place } else { 0 }
}

struct SlopeMoments {
    count: f64,
    mean: f64,
    /// The sum of squared deviations from the mean.
    squares: f64,
}

impl SlopeMoments {
    fn of<'a>(values: impl Iterator<Item = &'a f64> + Clone) -> Self {
        let count = values.clone().count() as f64;
        let mean = values.clone().sum::<f64>() / count;
        Self { count, mean, squares: values.map(|value| (value - mean) * (value - mean)).sum() }
    }
}
