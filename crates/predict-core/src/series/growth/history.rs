//! A whole series in bounded memory: the latest rows as they are, and older ones in groups.

use alloc::vec::Vec;

use crate::series::number::blend;

const MAX_GROUPS: usize = 4096;
/// These rows are never grouped, so that growth which has just begun can be seen.
const RECENT_ROWS: usize = 512;
/// Times that differ by less than this share of the history are the same.
const TIME_RESOLUTION: f64 = 1e-10;

/// One row, or several neighbours.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Group {
    pub(super) time: f64,
    pub(super) mean: f64,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) rows: f64,
}

impl Group {
    fn absorb(&mut self, later: Self) {
        let share = later.rows / (self.rows + later.rows);
        self.time = blend(self.time, later.time, share).clamp(self.time, later.time);
        (self.low, self.high) = (self.low.min(later.low), self.high.max(later.high));
        self.mean = blend(self.mean, later.mean, share).clamp(self.low, self.high);
        self.rows += later.rows;
    }
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct History {
    /// At rising times.
    pub(super) groups: Vec<Group>,
    /// The most rows that neighbouring groups are merged up to.
    group_rows: f64,
    /// The time of the latest row, which may be a gap.
    pub(super) latest: Option<f64>,
    pub(super) last_value: Option<f64>,
    /// The rows without a value that came before the last value, and those after it.
    pub(super) inner_gaps: u64,
    pub(super) final_gaps: u64,
}

impl History {
    pub(super) fn new() -> Self {
        Self {
            groups: Vec::with_capacity(MAX_GROUPS),
            group_rows: 2.0,
            latest: None,
            last_value: None,
            inner_gaps: 0,
            final_gaps: 0,
        }
    }

    pub(super) fn push(&mut self, time: f64, value: Option<f64>) {
        self.latest = Some(time);
        let Some(value) = value else {
            // A series that starts late has lost nothing.
            self.final_gaps = self.final_gaps.saturating_add(u64::from(!self.groups.is_empty()));
            return;
        };
        self.last_value = Some(value);
        self.inner_gaps = self.inner_gaps.saturating_add(core::mem::take(&mut self.final_gaps));
        let row = Group { time, mean: value, low: value, high: value, rows: 1.0 };
        match self.groups.last_mut() {
            Some(last) if last.time == time => last.absorb(row),
            _ => self.groups.push(row),
        }
        if self.groups.len() == MAX_GROUPS {
            self.merge_older();
            while self.groups.len() > MAX_GROUPS - RECENT_ROWS {
                self.group_rows *= 2.0;
                self.merge_older();
            }
        }
    }

    /// The groups, merged where they are so near in time that rounding could swap them.
    pub(super) fn distinct(&self) -> Vec<Group> {
        let mut groups = self.groups.clone();
        let span = groups.last().map_or(0.0, |last| last.time - groups[0].time);
        groups.dedup_by(|later, earlier| {
            let is_near = later.time - earlier.time <= TIME_RESOLUTION * span;
            if is_near {
                earlier.absorb(*later);
            }
            is_near
        });
        groups
    }

    pub(super) fn values(&self) -> f64 {
        self.groups.iter().map(|group| group.rows).sum()
    }

    fn merge_older(&mut self) {
        let recent = self.groups[self.groups.len() - RECENT_ROWS].time;
        // A group that reached across an outage would put a value inside it.
        let reach = (recent - self.groups[0].time) / (MAX_GROUPS / 64) as f64;
        let most_rows = self.group_rows;
        self.groups.dedup_by(|later, earlier| {
            let fits = later.time < recent
                && later.time - earlier.time <= reach
                && later.rows + earlier.rows <= most_rows;
            if fits {
                earlier.absorb(*later);
            }
            fits
        });
    }
}

#[cfg(feature = "serde")]
impl crate::series::saved::Consistent for History {
    const PROBLEM: &'static str = "the history's times or values are out of order or range";

    fn is_consistent(&self) -> bool {
        let is_number = |number: f64| number.abs() <= crate::series::MAX_MAGNITUDE;
        let is_group = |&Group { time, mean, low, high, rows }: &Group| {
            [time, low, high].into_iter().all(is_number)
                && (low..=high).contains(&mean)
                && (1.0..1e18).contains(&rows)
        };
        self.groups.len() < MAX_GROUPS
            && self.groups.iter().all(is_group)
            && self.groups.is_sorted_by(|a, b| a.time < b.time)
            && (2.0..1e30).contains(&self.group_rows)
            && self.latest.into_iter().chain(self.last_value).all(is_number)
            && self.groups.last().map(|group| group.time) <= self.latest
            && self.groups.is_empty() == self.last_value.is_none()
    }
}
