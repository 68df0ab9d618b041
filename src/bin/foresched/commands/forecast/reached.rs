//! The answer to `--until`, as a sentence, as cells and as JSON.

use predict_core::series::{Answer, Course, Direction, Outlook, Pattern, Reach, Resets, Shortfall};
use serde::{Serialize, Serializer};

use super::clock::Clock;
use crate::units::or_dash;

pub(super) struct Reached {
    pub(super) threshold: f64,
    pub(super) reach: Reach,
    pub(super) clock: Clock,
}

#[derive(Serialize)]
struct Json {
    threshold: f64,
    direction: &'static str,
    answer: &'static str,
    median: Option<f64>,
    lower: Option<f64>,
    upper: Option<f64>,
    steps: Steps,
    already: bool,
    clear_until: Option<f64>,
    reason: Option<Shortfall>,
    pattern: Option<Pattern>,
}

/// The times in rows ahead.
#[derive(Serialize)]
struct Steps {
    median: Option<usize>,
    lower: Option<usize>,
    upper: Option<usize>,
    clear: Option<usize>,
    searched: usize,
}

impl Serialize for Reached {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Reach { answer, pattern, searched, .. }, timeline) =
            (&self.reach, self.clock.timeline);
        let [lower, median, upper] = answer.waits().map(|wait| Some(timeline.steps(wait?)));
        let clear = self.clear_for().map(|wait| timeline.steps(wait));
        let steps = Steps { median, lower, upper, clear, searched: timeline.steps(*searched) };
        let [lower, median, upper] = self.times();
        let json = Json {
            threshold: self.threshold,
            direction: self.either("up", "down"),
            answer: self.kind(),
            median,
            lower,
            upper,
            steps,
            already: *answer == Answer::Already,
            clear_until: self.clear_for().and_then(|wait| timeline.time_after(wait)),
            reason: if let Answer::Unknown { reason, .. } = answer { Some(*reason) } else { None },
            pattern: *pattern,
        };
        json.serialize(serializer)
    }
}

impl Reached {
    pub(super) const COLUMNS: [&str; 5] = ["crosses", "in", "soonest", "latest", "pattern"];
    pub(super) const CSV_HEADER: [&str; 6] =
        ["crossing", "crossing_lower", "crossing_upper", "answer", "clear_until", "pattern"];

    /// The answer, about the series called `subject`.
    pub(super) fn sentence(&self, subject: &str) -> String {
        let Self { threshold, clock, .. } = *self;
        let (side, verb) = (self.either("below", "above"), self.either("rise", "fall"));
        let left = |wait| clock.left_of(wait).unwrap_or_else(|| "no time".into());
        let answer = match self.reach.answer {
            Answer::Already => {
                format!("At its last value, {subject} had already reached {threshold}.")
            }
            Answer::Date { median, soonest, latest } => {
                let range = match latest {
                    Some(latest) => format!("between {} and {}", left(soonest), left(latest)),
                    None => format!("{} at the soonest, and perhaps never", left(soonest)),
                };
                let date = self.times()[1].map(|time| format!(", at {}", clock.label(time)));
                let (wait, date) = (left(median), date.unwrap_or_default());
                format!("Expect {subject} to {verb} to {threshold} in {wait}{date} ({range}).")
            }
            Answer::Clear { within, .. } => format!(
                "No crossing is in sight for the next {}: {subject} should stay {side} {threshold} that long.",
                left(within)
            ),
            Answer::Unknown { reason, soonest } => format!(
                "There is too little evidence to say when {subject} will reach {threshold}: {}.{}",
                shortfall_words(reason),
                soonest.map_or(String::new(), |wait| format!(
                    " It could be as soon as in {}.",
                    left(wait)
                ))
            ),
        };
        match self.pattern_words() {
            Some(pattern) => format!("{answer} Pattern: {pattern}."),
            None => answer,
        }
    }

    pub(super) fn cells(&self) -> [String; 5] {
        let left = |wait| self.clock.left_of(wait).unwrap_or_else(|| "overdue".into());
        let [soonest, median, latest] = self.reach.answer.waits().map(|wait| or_dash(wait, left));
        let pattern = or_dash(self.pattern_words(), String::from);
        match self.reach.answer {
            Answer::Already => ["already", "-", "-", "-", "-"].map(String::from),
            Answer::Date { .. } => {
                [self.either("up", "down").into(), median, soonest, latest, pattern]
            }
            Answer::Clear { within, .. } => {
                let stays = self.either("stays below", "stays above").into();
                [stays, format!("over {}", left(within)), soonest, latest, pattern]
            }
            Answer::Unknown { reason, .. } => {
                ["cannot say".into(), median, soonest, latest, shortfall_words(reason).into()]
            }
        }
    }

    pub(super) fn csv_cells(&self) -> [Option<String>; 6] {
        let cell = |time: Option<f64>| time.map(|time| self.clock.cell(time));
        let [lower, median, upper] = self.times().map(cell);
        let clear = self.clear_for().and_then(|wait| self.clock.timeline.time_after(wait));
        let words = match self.reach.answer {
            Answer::Unknown { reason, .. } => Some(shortfall_words(reason).into()),
            _ => self.pattern_words(),
        };
        [median, lower, upper, Some(self.kind().into()), cell(clear), words]
    }

    /// The range and the median, for sorting: as times, as rows ahead, or infinite.
    pub(super) fn positions(&self) -> [f64; 3] {
        let position = |wait| self.clock.timeline.time_after(wait).unwrap_or(wait);
        self.reach.answer.waits().map(|wait| wait.map_or(f64::INFINITY, position))
    }

    /// The times and forecasts on the way, up to the first beyond what the answer speaks of.
    pub(super) fn path(&self) -> impl Iterator<Item = (f64, Outlook)> {
        let [soonest, median, _] = self.reach.answer.waits();
        let end = median.or(self.clear_for()).or(soonest).unwrap_or(0.0);
        let within = self.reach.path.partition_point(|point| point.wait <= end);
        let ahead = self.reach.path.iter().take(within + 1).filter(|point| point.wait >= 0.0);
        ahead.map(|point| (self.clock.timeline.last + point.wait, point.outlook))
    }

    fn times(&self) -> [Option<f64>; 3] {
        self.reach.answer.waits().map(|wait| self.clock.timeline.time_after(wait?))
    }

    fn clear_for(&self) -> Option<f64> {
        if let Answer::Clear { within, .. } = self.reach.answer { Some(within) } else { None }
    }

    fn kind(&self) -> &'static str {
        match self.reach.answer {
            Answer::Already => "already",
            Answer::Date { .. } => "date",
            Answer::Clear { .. } => "clear",
            Answer::Unknown { .. } => "unknown",
        }
    }

    fn either(&self, up: &'static str, down: &'static str) -> &'static str {
        if self.reach.direction == Direction::Up { up } else { down }
    }

    fn pattern_words(&self) -> Option<String> {
        let Pattern { course, new_pace, cycle, resets, .. } = self.reach.pattern?;
        let towards = self.either("growth", "decline");
        let mut words = match course {
            Course::Level => "no trend".into(),
            Course::Receding => self.either("decline", "growth").into(),
            Course::Steady => format!("steady {towards}"),
            Course::Uneven => format!("uneven {towards}"),
            Course::Quickening => format!("{towards} that speeds up"),
            Course::Slowing => format!("{towards} that levels off"),
        };
        if let Some(seconds) = new_pace {
            words += &format!(" over the last {}", self.clock.duration(seconds));
        }
        match (cycle.map(|seconds| self.clock.duration(seconds)), resets) {
            (Some(every), Some(Resets::Regular)) => words += &format!(", reset every {every}"),
            (Some(every), _) => words += &format!(", with a peak every {every}"),
            (None, _) => {}
        }
        if resets == Some(Resets::Irregular) && course.approaches() {
            words += ", if it is not reset again";
        }
        Some(words)
    }
}

fn shortfall_words(reason: Shortfall) -> &'static str {
    match reason {
        Shortfall::TooShort => "it has too few values",
        Shortfall::Constant => "its value has never changed",
        Shortfall::MostlyMissing => "most of its values are missing",
        Shortfall::Erratic => "it moves too erratically",
    }
}
