/// The unit of a column's values, where they do not state their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// `ns`
    Nanoseconds,
    /// `us`
    Microseconds,
    /// `ms`
    Milliseconds,
    /// `s`
    Seconds,
    /// `min`
    Minutes,
    /// `h`
    Hours,
    /// `d`
    Days,
    /// `serial`: a date as spreadsheets store it, in days since 30 December 1899.
    SpreadsheetDays,
    /// `mm:ss`, in which `1:30` is 90 seconds.
    MinutesAndSeconds,
    /// `hh:mm`, in which `1:30` is 90 minutes.
    HoursAndMinutes,
    /// `bytes`
    Bytes,
    /// `kb`, of 1,024 bytes.
    Kilobytes,
    /// `mb`, of 1,024 kilobytes.
    Megabytes,
    /// `gb`, of 1,024 megabytes.
    Gigabytes,
}

impl Unit {
    /// The unit with a name such as `min`, `Hours` or `GiB`.
    pub fn named(name: &str) -> Option<Self> {
        let name: String = name.chars().filter(|c| c.is_alphanumeric()).collect();
        Some(match name.to_lowercase().as_str() {
            "ns" | "nsec" | "nsecs" | "nanos" | "nanosecond" | "nanoseconds" => Self::Nanoseconds,
            "us" | "µs" | "μs" | "usec" | "usecs" | "micros" | "microsecond" | "microseconds" => {
                Self::Microseconds
            }
            "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" => {
                Self::Milliseconds
            }
            "s" | "sec" | "secs" | "second" | "seconds" => Self::Seconds,
            "min" | "mins" | "minute" | "minutes" => Self::Minutes,
            "h" | "hr" | "hrs" | "hour" | "hours" => Self::Hours,
            "d" | "day" | "days" => Self::Days,
            "serial" => Self::SpreadsheetDays,
            "mmss" | "hmmss" | "hhmmss" | "dhhmmss" | "ddhhmmss" => Self::MinutesAndSeconds,
            "hmm" | "hhmm" => Self::HoursAndMinutes,
            "bytes" => Self::Bytes,
            "kb" | "kib" => Self::Kilobytes,
            "mb" | "mib" => Self::Megabytes,
            "gb" | "gib" => Self::Gigabytes,
            _ => return None,
        })
    }

    /// Whether it measures memory, and not time.
    pub(crate) fn is_size(self) -> bool {
        matches!(self, Self::Bytes | Self::Kilobytes | Self::Megabytes | Self::Gigabytes)
    }

    /// The seconds, or the bytes, that a bare 1 stands for.
    pub(crate) fn scale(self) -> f64 {
        match self {
            Self::Nanoseconds => 1e-9,
            Self::Microseconds => 1e-6,
            Self::Milliseconds => 1e-3,
            Self::Seconds | Self::MinutesAndSeconds | Self::HoursAndMinutes => 1.0,
            Self::Minutes => 60.0,
            Self::Hours => 3_600.0,
            Self::Days | Self::SpreadsheetDays => 86_400.0,
            Self::Bytes => 1.0,
            Self::Kilobytes => 1_024.0,
            Self::Megabytes => 1_048_576.0,
            Self::Gigabytes => 1_073_741_824.0,
        }
    }
}
