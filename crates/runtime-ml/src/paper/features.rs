use std::f64::consts::TAU;
use std::fmt;

use jiff::Timestamp;
use jiff::tz::Offset;
use predict_core::jobs::{Seconds, Submission};

use crate::columns::Columns;
use crate::{Category, Table};

/// Declares each feature with its name.
macro_rules! features {
    ($($feature:ident $name:literal)*) => {
        /// One of the paper's 11 numeric and 5 categorical features. Calendar features use local time.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
        pub enum Feature {
            $(#[doc = $name] $feature,)*
        }

        impl Feature {
            /// Every feature, the numeric ones first.
            pub const ALL: [Self; NUMBERS + CATEGORIES] = [$(Self::$feature),*];
            const NAMES: [&str; NUMBERS + CATEGORIES] = [$($name),*];
        }
    };
}

features! {
    SubmitTime "submit time"
    TimeSinceStart "time since start"
    HourSine "hour (sine)"
    HourCosine "hour (cosine)"
    WeekdaySine "weekday (sine)"
    WeekdayCosine "weekday (cosine)"
    WeekSine "week (sine)"
    WeekCosine "week (cosine)"
    RequestedProcs "requested processors"
    RequestedTime "requested time"
    RequestedMemory "requested memory"
    User "user"
    Group "group"
    Executable "executable"
    Queue "queue"
    OriginSite "origin site"
}

/// The groups of features that an ablation leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "snake_case"))]
pub enum FeatureGroup {
    /// When the job was submitted.
    Time,
    /// What it asked for.
    Resources,
    /// Who submitted what, and where.
    Identifiers,
}

pub(crate) const NUMBERS: usize = 11;
pub(crate) const CATEGORIES: usize = 5;

impl Feature {
    /// The group that it belongs to.
    pub fn group(self) -> FeatureGroup {
        match self {
            Self::RequestedProcs | Self::RequestedTime | Self::RequestedMemory => {
                FeatureGroup::Resources
            }
            _ if (self as usize) < NUMBERS => FeatureGroup::Time,
            _ => FeatureGroup::Identifiers,
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FeatureGroup {
    /// Every group.
    pub const ALL: [Self; 3] = [Self::Time, Self::Resources, Self::Identifiers];
}

impl fmt::Display for FeatureGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Time => "time",
            Self::Resources => "resources",
            Self::Identifiers => "identifiers",
        })
    }
}

/// Turns submissions into rows. It is never handed an outcome, so none can leak into a feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Features {
    start: Seconds,
    chosen: Vec<Feature>,
}

impl Features {
    /// Every feature, for a log whose first job was submitted at `start`.
    pub fn new(start: Seconds) -> Self {
        Self { start, chosen: Feature::ALL.to_vec() }
    }

    /// Keeps only the features of `groups`.
    #[must_use]
    pub fn only(mut self, groups: &[FeatureGroup]) -> Self {
        self.chosen.retain(|feature| groups.contains(&feature.group()));
        self
    }

    /// A row for each job: the numeric features, then the categorical ones, each in the order of
    /// [`Feature::ALL`] and named as the feature is displayed.
    pub fn table<'a>(&self, jobs: impl IntoIterator<Item = &'a Submission>) -> Table {
        let (numeric, categorical): (Vec<usize>, Vec<usize>) =
            self.chosen.iter().map(|&feature| feature as usize).partition(|&index| index < NUMBERS);
        let mut numbers = vec![Vec::new(); numeric.len()];
        let mut categories = vec![Vec::new(); categorical.len()];
        let mut rows = 0;
        for job in jobs {
            let row = self.row(job);
            numbers.iter_mut().zip(&numeric).for_each(|(column, &at)| column.push(row.0[at]));
            categories
                .iter_mut()
                .zip(&categorical)
                .for_each(|(column, &at)| column.push(row.1[at - NUMBERS]));
            rows += 1;
        }
        let names = |chosen: Vec<usize>| {
            chosen.into_iter().map(|at| Some(Feature::ALL[at].to_string())).collect()
        };
        let columns = Columns { numbers: names(numeric), categories: names(categorical) };
        Table { rows, columns, numbers, categories }
    }

    /// Every feature of one job, whichever are chosen.
    pub(super) fn row(&self, job: &Submission) -> ([f32; NUMBERS], [Category; CATEGORIES]) {
        let clock = Timestamp::from_second(job.local_time.whole())
            .map(|time| Offset::UTC.to_datetime(time));
        let [hour, weekday, week] = clock.map_or([f64::NAN; 3], |clock| {
            let date = clock.iso_week_date();
            let weekday = date.weekday().to_monday_zero_offset();
            [(clock.hour(), 24.0), (weekday, 7.0), (date.week(), 52.0)]
                .map(|(at, period)| f64::from(at) / period)
        });
        let [hour, weekday, week] = [hour, weekday, week].map(|turn| libm::sincos(TAU * turn));
        let numbers = [
            job.local_time.as_f64(),
            (job.time - self.start).as_f64(),
            hour.0,
            hour.1,
            weekday.0,
            weekday.1,
            week.0,
            week.1,
            job.procs.into(),
            job.limit().map_or(f64::NAN, Seconds::as_f64),
            job.kilobytes_per_proc().map_or(f64::NAN, f64::from),
        ];
        (
            numbers.map(|number| number as f32),
            [job.user, job.group, job.executable, job.queue, job.origin],
        )
    }
}

#[cfg(test)]
mod tests {
    use predict_core::jobs::JobId;

    use super::*;

    #[test]
    fn calendar_features_follow_local_time() {
        let mut job = Submission::new(JobId(0), Seconds::new(500), 4).with_user("ada");
        job.local_time = Seconds::new(1_711_347_300); // Monday 2024-03-25 06:15, in week 13
        let (numbers, categories) = Features::new(Seconds::new(100)).row(&job);
        let expected = [400.0, 1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 4.0];
        assert!(
            numbers[1..]
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() < 1e-6)
        );
        assert!(numbers[9].is_nan() && numbers[10].is_nan());
        assert_eq!(categories, [job.user, None, None, None, None]);
    }

    #[test]
    fn groups_select_their_columns() {
        let job = Submission::new(JobId(0), Seconds::ZERO, 4);
        let shape = |group| {
            let table = Features::new(Seconds::ZERO).only(&[group]).table([&job]);
            (table.numbers().len(), table.categories().len())
        };
        assert_eq!(FeatureGroup::ALL.map(shape), [(8, 0), (3, 0), (0, 5)]);
    }
}
