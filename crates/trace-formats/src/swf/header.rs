use jiff::tz::TimeZone;
use predict_core::jobs::Seconds;

use crate::jobs::wall_clock;

/// What a log's comments have said so far. A value that makes no sense counts as unsaid.
#[derive(Clone, Debug, Default)]
pub struct Header {
    max_procs: Option<u32>,
    max_nodes: Option<u32>,
    start: Option<Seconds>,
    /// The start of the latest of several logs that were joined into one file.
    latest_start: Option<Seconds>,
    pub(super) zone: Option<TimeZone>,
    /// Whether `Preemption` says that jobs are split into parts.
    pub(super) has_parts: bool,
}

impl Header {
    /// The machine's size: `MaxProcs`, or else `MaxNodes`.
    pub fn procs(&self) -> Option<u32> {
        self.max_procs.or(self.max_nodes)
    }

    /// `UnixStartTime`: the Unix time at which the log's clock shows 0.
    pub fn start(&self) -> Option<Seconds> {
        self.start
    }

    /// `TimeZoneString`. The deprecated `TimeZone` is wrong in some logs, and is not read.
    pub fn time_zone(&self) -> Option<&str> {
        self.zone.as_ref()?.iana_name()
    }

    pub(super) fn read_comment(&mut self, comment: &[u8]) {
        let comment = String::from_utf8_lossy(comment);
        let Some((key, rest)) = comment.split_once(':') else { return };
        let value = rest.split_whitespace().next().unwrap_or_default();
        let count = || value.parse().ok().filter(|&count| count > 0);
        match key.trim_matches([';', '#', ' ', '\t']).to_ascii_lowercase().as_str() {
            "maxprocs" => self.max_procs = self.max_procs.or_else(count),
            "maxnodes" => self.max_nodes = self.max_nodes.or_else(count),
            "timezonestring" if self.zone.is_none() => self.zone = TimeZone::get(value).ok(),
            "preemption" => {
                self.has_parts = ["yes", "double"].iter().any(|it| value.eq_ignore_ascii_case(it));
            }
            "unixstarttime" => {
                self.latest_start = value.parse().ok().filter(|&s| s >= 0).map(Seconds::new);
                self.start = self.start.or(self.latest_start);
            }
            _ => {}
        }
    }

    /// A submit time on the clock of the file's first log, and on the site's wall clock.
    #[inline]
    pub(super) fn clocks(&self, submit: Seconds) -> (Seconds, Seconds) {
        let start = self.start.unwrap_or_default();
        let unix = submit + self.latest_start.unwrap_or(start);
        (unix - start, wall_clock(unix, self.zone.as_ref()))
    }
}
