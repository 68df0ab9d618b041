//! Noticing that a log's local times, which are being read as UTC, pass through a change of the clocks.

use predict_core::jobs::Seconds;

use super::cells::Cells;
use super::entry::Instants;
use crate::jobs::Field;

/// Lengths and times are rounded apart.
const ROUNDING: Seconds = Seconds::new(2);

impl Cells<'_> {
    /// Whether the end is worth reading to check it against the `start` and the `runtime`. In the
    /// commonest form, its hour is enough to show that it agrees.
    #[inline]
    pub(super) fn may_end_elsewhen(self, start: Seconds, runtime: Seconds) -> bool {
        let Some(column) = self.header.column(Field::End) else { return false };
        let end = self.row.text(column.index);
        match end.as_bytes() {
            &[
                _,
                _,
                _,
                _,
                b'-',
                _,
                _,
                b'-',
                _,
                _,
                _,
                tens @ b'0'..=b'9',
                ones @ b'0'..=b'9',
                ..,
            ] => {
                let hour = i64::from(10 * (tens - b'0') + (ones - b'0'));
                hour != (start + runtime).whole() / 3_600 % 24
            }
            _ => end.contains(':'),
        }
    }

    /// Whether a job's times are an hour out from its length, or step back by up to an hour at night.
    #[inline(never)]
    pub(super) fn shows_clock_change(
        self,
        [submit, _, start, end]: Instants,
        runtime: Option<Seconds>,
        suspended: Option<Seconds>,
    ) -> bool {
        let length = runtime.map(|runtime| runtime + suspended.unwrap_or_default());
        let steps_back = |earlier: Option<Seconds>, later: Option<Seconds>| {
            earlier.zip(later).is_some_and(|(earlier, later)| {
                later + ROUNDING < earlier
                    && earlier < later + Seconds::HOUR
                    && later.whole() / 3_600 % 24 < 4
            })
        };
        let is_hour_out = start.zip(end).zip(length).is_some_and(|((start, end), length)| {
            let gap = (end - start).max(length) - (end - start).min(length);
            (Seconds::HOUR - ROUNDING..=Seconds::HOUR + ROUNDING).contains(&gap)
        });
        (is_hour_out || steps_back(submit, start) || steps_back(start, end))
            && self.text(Field::Start).contains(':')
    }
}
