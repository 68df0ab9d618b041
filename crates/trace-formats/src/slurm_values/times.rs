use predict_core::jobs::Seconds;

/// What [`time`] takes.
pub(crate) const TIME: &str = "minutes, MM:SS, HH:MM:SS, D-HH, D-HH:MM or D-HH:MM:SS";

/// A length of time as people give it to Slurm.
pub(crate) fn time(text: &str) -> Option<Seconds> {
    let (days, clock) =
        text.split_once('-').map_or((None, text), |(days, clock)| (Some(days), clock));
    let parts: Vec<u32> = days
        .into_iter()
        .chain(clock.split(':'))
        .map(|part| part.parse().ok())
        .collect::<Option<_>>()?;
    let units: &[i64] = match (days, parts.len()) {
        (Some(_), 2..=4) => &[86_400, 3_600, 60, 1],
        (None, 1 | 2) => &[60, 1],
        (None, 3) => &[3_600, 60, 1],
        _ => return None,
    };
    Some(Seconds::new(parts.iter().zip(units).map(|(&part, unit)| i64::from(part) * unit).sum()))
}

/// A length of time as Slurm prints it, `[[DD-]HH:]MM:SS`, whose seconds may have a fraction, or
/// as `sbatch` takes it, `DD-HH:MM`.
pub(crate) struct ClockTime {
    pub(crate) seconds: f64,
    /// Whether it has only two parts, which elsewhere may be hours and minutes.
    pub(crate) is_short: bool,
}

impl ClockTime {
    #[inline]
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Some(seconds) = hours_minutes_seconds(text) {
            return Some(Self { seconds: seconds.into(), is_short: false });
        }
        let (mut days, mut seconds, mut part, mut digits, mut colons) = (None, 0, 0_u64, 0, 0);
        let mut fraction = 0.0;
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'0'..=b'9' if digits < 9 => {
                    part = part * 10 + u64::from(byte - b'0');
                    digits += 1;
                    continue;
                }
                b'-' if digits > 0 && colons == 0 && days.is_none() => days = Some(part),
                b':' if digits > 0 && colons < 2 => {
                    seconds = (seconds + part) * 60;
                    colons += 1;
                }
                b'.' if text.bytes().skip(at + 1).all(|byte| byte.is_ascii_digit()) => {
                    fraction = text[at..].parse().ok()?;
                    break;
                }
                _ => return None,
            }
            (part, digits) = (0, 0);
        }
        let unit = if days.is_some() && colons == 1 && !text.contains('.') { 60 } else { 1 };
        (colons > 0 && digits > 0).then(|| Self {
            seconds: (days.unwrap_or(0) * 86_400 + (seconds + part) * unit) as f64 + fraction,
            is_short: colons == 1 && days.is_none(),
        })
    }
}

/// `HH:MM:SS`, which is most of every large log, with no loop.
#[inline(always)]
fn hours_minutes_seconds(text: &str) -> Option<u32> {
    let &[h, hh, b':', m, mm, b':', s, ss] = text.as_bytes() else { return None };
    let pair = |tens: u8, ones: u8| {
        Some(char::from(tens).to_digit(10)? * 10 + char::from(ones).to_digit(10)?)
    };
    Some(pair(h, hh)? * 3_600 + pair(m, mm)? * 60 + pair(s, ss)?)
}

/// The seconds in a limit such as `365-00:00+`. The cut loses nothing, as limits are whole minutes.
pub(crate) fn cut_limit(text: &str) -> Option<f64> {
    let kept = text.strip_suffix('+')?;
    let (_, time) = kept.split_once('-')?;
    (time.len() == "HH:MM".len()).then(|| Some(ClockTime::parse(&format!("{kept}:00"))?.seconds))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_have_optional_days_hours_and_fractions() {
        let seconds = |text| ClockTime::parse(text).map(|clock| clock.seconds);
        assert_eq!(seconds("1-02:03:04"), Some(93_784.0));
        assert_eq!(seconds("2-12:30"), Some(217_800.0));
        assert_eq!(seconds("12:34:56"), Some(45_296.0));
        assert_eq!(seconds("100:00:00"), Some(360_000.0));
        assert_eq!(seconds("01:07.5"), Some(67.5));
        for text in
            ["", "5", "1:", ":1", "1:2:3:4", "1-2", "-1:00", "1:00.5e9", "1-00:00+", "01:0x:00"]
        {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
