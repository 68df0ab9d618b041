//! Slurm's ways of writing ids, states, lengths of time and resources, which other logs borrow.

use predict_core::jobs::{ArrayTask, Resource, Resources, State, Status};

use crate::jobs::SkipReason;

/// The job and the step in an id such as `7.batch`, `7_2.0` or `7+1.ext+`. A spreadsheet may have
/// made the point a comma.
pub(super) fn step(id: &str) -> Option<(&str, &str)> {
    let (job, step) = id.split_at(id.bytes().position(|byte| matches!(byte, b'.' | b','))?);
    let step = &step[1..];
    let is_id = |text: &str| text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'_' | b'+'));
    let is_step = is_id(step) || step.ends_with('+') || is_step_name(step);
    (!job.is_empty() && is_id(job) && is_step).then_some((job, step))
}

pub(super) fn is_step_name(step: &str) -> bool {
    ["batch", "extern", "interactive", "TBD"].iter().any(|name| step.eq_ignore_ascii_case(name))
}

/// The place in an array of a job such as Slurm's `7_2` or PBS's `7[2].server`.
pub(crate) fn array_task(id: &str) -> Option<ArrayTask> {
    let (array, rest) = id.split_at(id.bytes().position(|byte| matches!(byte, b'_' | b'['))?);
    Some(ArrayTask::new(array.parse().ok()?, rest[1..].split(']').next()?.parse().ok()?))
}

/// The word for a state that Slurm's database holds as a number: `enum job_states`, under flags.
pub(super) fn state_word(code: u64) -> &'static str {
    const WORDS: &str = "PD R S CD CA FAILED TO NF PR BF DL OOM";
    match code {
        _ if code & 1 << 13 != 0 => "RESIZING",
        _ if code & 1 << 10 != 0 => "REQUEUED",
        _ => WORDS.split(' ').nth(code as usize & 0xff).unwrap_or(""),
    }
}

/// Whether a record in this state covers a job up to a change of its size.
pub(super) fn is_resizing(state: &str) -> bool {
    ["RESIZING", "RS"].iter().any(|word| state.eq_ignore_ascii_case(word))
}

/// How a job in this state ended, or why it has not.
pub(crate) fn state(text: &str) -> Result<Status, SkipReason> {
    match State::named(text) {
        State::Ended(status) => Ok(status),
        State::Requeued => Err(SkipReason::Requeued),
        _ => Err(SkipReason::Unfinished),
    }
}

/// A length of time written `[DD-[HH:]]MM:SS`, whose seconds may have a fraction.
pub(crate) struct Clock {
    pub(crate) seconds: f64,
    /// Whether it has only two parts, which elsewhere may be hours and minutes.
    pub(super) is_short: bool,
}

impl Clock {
    #[inline]
    pub(crate) fn parse(text: &str) -> Option<Self> {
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
        (colons > 0 && digits > 0).then(|| Self {
            seconds: (days.unwrap_or(0) * 86_400 + seconds + part) as f64 + fraction,
            is_short: colons == 1 && days.is_none(),
        })
    }
}

/// The seconds in a limit such as `365-00:00+`. The cut loses nothing, as limits are whole minutes.
pub(super) fn cut_limit(text: &str) -> Option<f64> {
    let kept = text.strip_suffix('+')?;
    let (_, time) = kept.split_once('-')?;
    (time.len() == "HH:MM".len()).then(|| Some(Clock::parse(&format!("{kept}:00"))?.seconds))?
}

/// What an amount of memory is for.
#[derive(Clone, Copy, Debug, PartialEq)]
// A narrower tag would leave the results that hold it unaligned, and slow to move.
#[repr(u64)]
pub(crate) enum Per {
    Job,
    Node,
    Proc,
}

/// The kilobytes in `4G`, `1.50Gn`, `500Mc` or `2 GiB`. With no prefix, `4000n` is in megabytes.
pub(crate) fn memory(text: &str) -> Option<(f64, Per)> {
    let (text, per) = match text.as_bytes().last()? {
        b'n' | b'N' => (&text[..text.len() - 1], Per::Node),
        b'c' | b'C' => (&text[..text.len() - 1], Per::Proc),
        b'?' => (&text[..text.len() - 1], Per::Job),
        _ => (text, Per::Job),
    };
    let in_bytes = text.strip_suffix(['b', 'B']);
    let (amount, scale) = prefixed(in_bytes.map_or(text, |rest| rest.trim_end_matches('i')))?;
    let unprefixed = if in_bytes.is_some() { 1.0 } else { 1_048_576.0 };
    Some((amount * scale.unwrap_or(unprefixed) / 1_024.0, per))
}

/// A count such as `4`, `2K`, which is 2,048, or the least of a range such as `2-4`.
#[inline]
pub(crate) fn count(text: &str) -> Option<u32> {
    if let Ok(count) = text.parse() {
        return Some(count);
    }
    let (least, most) = text.split_once('-').unwrap_or((text, "0"));
    let ((amount, scale), _) = (prefixed(least)?, prefixed(most)?);
    let count = if scale.is_some() { (amount * scale?).round() } else { amount };
    (f64::from(count as u32) == count).then_some(count as u32)
}

/// A number, and what its binary prefix multiplies it by.
#[inline]
fn prefixed(text: &str) -> Option<(f64, Option<f64>)> {
    let last = text.as_bytes().last()?.to_ascii_uppercase();
    let power = b"KMGTP".iter().position(|&prefix| prefix == last);
    let digits = text[..text.len() - usize::from(power.is_some())].trim_end();
    let amount = digits.parse::<u32>().map(f64::from).or_else(|_| digits.parse()).ok();
    let amount = amount.filter(|amount| (0.0..1e18).contains(amount))?;
    Some((amount, power.map(|power| (1_u64 << (10 * (power + 1))) as f64)))
}

/// The megabytes in the `mem_req` of Slurm's database, whose top bit means for each processor.
/// `None` if the number was rounded, which leaves only that bit.
pub(super) fn database_memory(text: &str, rounded: f64) -> Option<(f64, Per)> {
    let number = text.parse().or_else(|_| text.parse().map(i64::cast_unsigned)).ok();
    let number = number.or((0.0..1e15).contains(&rounded).then_some(rounded as u64))?;
    // The column had 32 bits before Slurm 17.02.
    let flag = if number >> 32 == 0 { 1 << 31 } else { 1 << 63 };
    let per = if number & flag == 0 { Per::Node } else { Per::Proc };
    Some(number & !flag).filter(|&amount| amount < 1 << 31).map(|amount| (amount as f64, per))
}

/// The resources in a list such as `cpu=4,mem=8G,node=1,gres/gpu:a100=2`, or `1=4,2=8192,4=1` as
/// the database has it. Entries that are of no use here, or that fixed-width output has cut, are
/// passed over. So are ids from 1001, which each site gives its own meaning.
pub(crate) fn tres(text: &str) -> Resources {
    let mut resources = Resources::cpus(0);
    // Entries are too short for a search by `split` to pay.
    let mut rest = text;
    while let Some(equals) = rest.bytes().position(|byte| byte == b'=') {
        let end = rest.bytes().skip(equals).position(|byte| byte == b',').map(|at| equals + at);
        let (entry, others) = rest.split_at(end.unwrap_or(rest.len()));
        let (name, amount) = (&entry[..equals], &entry[equals + 1..]);
        rest = others.get(1..).unwrap_or("");
        let number = || count(amount).unwrap_or(0);
        match name {
            "cpu" | "1" => resources.set(Resource::CPUS, number().into()),
            "node" | "4" => resources = resources.on_nodes(number()),
            "mem" | "2" => {
                let kilobytes = memory(amount).map_or(0.0, |(kilobytes, _)| kilobytes);
                resources.set(Resource::MEMORY, (kilobytes * 1_024.0) as u64);
            }
            // These measure the use of GPUs, and are not held.
            "gres/gpumem" | "gres/gpuutil" => {}
            _ if let Some(gres) = name.strip_prefix("gres/") => {
                resources.set(resource(gres), number().into());
            }
            _ => {}
        }
    }
    resources
}

/// The GPUs in a list such as `gpu:2` or `gres:gpu:a100:2,mic:1`, by type.
pub(crate) fn gres_gpus(text: &str) -> impl Iterator<Item = (Resource, u64)> {
    text.split(',').filter_map(|entry| {
        let entry = entry.trim_start_matches("gres").trim_start_matches([':', '/']);
        let entry = entry.split('(').next()?;
        let counted =
            entry.rsplit_once([':', '=']).and_then(|(name, n)| Some((name, n.parse().ok()?)));
        let (name, count) = counted.unwrap_or((entry, 1));
        Some((resource(name), count)).filter(|(found, _)| found.of_any_type() == Resource::GPUS)
    })
}

fn resource(name: &str) -> Resource {
    match name.split_once(':') {
        Some((name, kind)) => Resource::named(name).of_type(kind),
        None => Resource::named(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_told_from_tasks_components_and_other_schedulers_ids() {
        for id in ["7.batch", "7.0", "7_2.extern", "7+1.3", "1234567.bat+", "7.0+1"] {
            assert!(step(id).is_some(), "{id}");
        }
        for id in ["7", "7_2", "7+1", "7_[3-9%2]", "7.pbs01", ".5", "a.0"] {
            assert!(step(id).is_none(), "{id}");
        }
    }

    #[test]
    fn clocks_have_optional_days_hours_and_fractions() {
        let seconds = |text| Clock::parse(text).map(|clock| clock.seconds);
        assert_eq!(seconds("1-02:03:04"), Some(93_784.0));
        assert_eq!(seconds("100:00:00"), Some(360_000.0));
        assert_eq!(seconds("01:07.5"), Some(67.5));
        for text in ["", "5", "1:", ":1", "1:2:3:4", "1-2", "-1:00", "1:00.5e9", "1-00:00+"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }

    #[test]
    fn memory_is_for_a_job_a_node_or_a_processor() {
        assert_eq!(memory("1.50G"), Some((1_572_864.0, Per::Job)));
        assert_eq!(memory("4000n"), Some((4_096_000.0, Per::Node)));
        assert_eq!(memory("500Mc"), Some((512_000.0, Per::Proc)));
        assert_eq!(memory("2 kib"), Some((2.0, Per::Job)));
        assert_eq!(memory("plenty"), None);
    }

    #[test]
    fn gpus_are_counted_once() {
        let gpus = |text| tres(text).amount(Resource::GPUS);
        assert_eq!(gpus("gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G"), 2);
        assert_eq!(gpus("gres/gpu:a100=2,gres/gpu:v100=1"), 3);
        assert_eq!(gpus("cpu=4,gres/gpu=1+"), 0);
        let listed = |text| gres_gpus(text).map(|(_, count)| count).sum::<u64>();
        assert_eq!(["gpu", "gpu:2", "gres:gpu:k80:4,mic:1", "mic:1"].map(listed), [1, 2, 4, 0]);
    }
}
