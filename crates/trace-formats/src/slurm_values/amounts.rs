use predict_core::jobs::{Resource, Resources};

pub(crate) const MEGABYTE: f64 = 1_048_576.0;
/// No real amount comes near this. Slurm prints some unset ones as 2^64 bytes.
pub(crate) const BOUNDLESS: f64 = 1e18;

/// What an amount of memory is for.
#[derive(Clone, Copy, Debug, PartialEq)]
// A narrower tag would leave the results that hold it unaligned, and slow to move.
#[repr(u64)]
pub(crate) enum Per {
    Job,
    Node,
    Proc,
}

/// A number times its binary suffix, as in `2K`, or else times `bare`.
#[inline]
pub(crate) fn scaled(text: &str, bare: f64) -> Option<f64> {
    let last = text.as_bytes().last()?.to_ascii_uppercase();
    let power = b"KMGTP".iter().position(|&suffix| suffix == last);
    let digits = text[..text.len() - usize::from(power.is_some())].trim_ascii_end();
    let number = digits.parse::<u32>().map(f64::from).or_else(|_| digits.parse()).ok()?;
    let unit = power.map_or(bare, |power| (1_u64 << (10 * (power + 1))) as f64);
    (0.0..BOUNDLESS).contains(&number).then(|| BOUNDLESS.min(number * unit))
}

/// The peak of a step's `tasks` together, from that of the `largest` and their `mean`. With no mean it
/// is the most that it can be.
pub(crate) fn peak_of_tasks(largest: f64, mean: Option<f64>, tasks: u32) -> f64 {
    largest.max(mean.map_or(largest, |mean| mean.min(largest)) * f64::from(tasks))
}

/// The bytes in `4G`, `1.50Gn`, `500Mc` or `2 GiB`. With no suffix, `4000n` is in megabytes.
pub(crate) fn memory(text: &str) -> Option<(f64, Per)> {
    let (text, per) = match text.as_bytes().last()? {
        b'n' | b'N' => (&text[..text.len() - 1], Per::Node),
        b'c' | b'C' => (&text[..text.len() - 1], Per::Proc),
        b'?' => (&text[..text.len() - 1], Per::Job),
        _ => (text, Per::Job),
    };
    let bytes = match text.as_bytes().last()? {
        b'b' | b'B' => scaled(text[..text.len() - 1].trim_end_matches('i'), 1.0),
        _ => scaled(text, MEGABYTE),
    };
    Some((bytes?, per))
}

/// A count such as `4`, `2K`, which is 2,048, or the least of a range such as `2-4`.
#[inline]
pub(crate) fn count(text: &str) -> Option<u32> {
    text.parse().ok().or_else(|| {
        let (least, most) = text.split_once('-').unwrap_or((text, "0"));
        let amount = scaled(most, 1.0).and(scaled(least, 1.0))?;
        let count = if least.ends_with(char::is_alphabetic) { amount.round() } else { amount };
        (f64::from(count as u32) == count).then_some(count as u32)
    })
}

/// The megabytes in the `mem_req` of Slurm's database, whose top bit means for each processor.
/// `None` if the number was rounded, which leaves only that bit.
pub(crate) fn database_memory(text: &str, rounded: f64) -> Option<(f64, Per)> {
    let number = text.parse().or_else(|_| text.parse().map(i64::cast_unsigned)).ok();
    let number = number.or((0.0..1e15).contains(&rounded).then_some(rounded as u64))?;
    // The column had 32 bits before Slurm 17.02.
    let flag = if number >> 32 == 0 { 1 << 31 } else { 1 << 63 };
    let per = if number & flag == 0 { Per::Node } else { Per::Proc };
    Some(number & !flag).filter(|&amount| amount < 1 << 31).map(|amount| (amount as f64, per))
}

/// The names and amounts in a list such as `cpu=4,mem=8G`. An entry with no `=` has no amount.
pub(crate) fn entries(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split_terminator(',').map(|entry| entry.split_once('=').unwrap_or((entry, "")))
}

/// The resources in entries such as `cpu=4,mem=8G,node=1,gres/gpu:a100=2`, or `1=4,2=8192,4=1` as
/// the database has it. Those that are of no use here, or that fixed-width output has cut, are
/// passed over.
pub(crate) fn tres<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> Resources {
    let mut resources = Resources::cpus(0);
    for (name, amount) in entries {
        let number = || count(amount).unwrap_or(0);
        match name {
            "cpu" | "1" => resources.set(Resource::CPUS, number().into()),
            "node" | "4" => resources = resources.on_nodes(number()),
            "mem" | "2" => {
                resources.set(Resource::MEMORY, memory(amount).map_or(0, |it| it.0 as u64))
            }
            // These measure the use of GPUs, and are not held.
            "gres/gpumem" | "gres/gpuutil" => {}
            _ if let Some(gres) = name.strip_prefix("gres/") => {
                resources
                    .set(resource(gres), scaled(amount, 1.0).map_or(0, |amount| amount as u64));
            }
            _ => {}
        }
    }
    resources
}

/// The names and counts in a list such as `gpu:a100:4(S:0,1),gres/fpga`.
pub(crate) fn gres(list: &str) -> impl Iterator<Item = (&str, u64)> {
    let outside = list.split('(').map(|part| part.split_once(')').map_or(part, |halves| halves.1));
    outside.flat_map(|part| part.split(',')).filter(|entry| !entry.is_empty()).map(|entry| {
        let entry = entry.trim_start_matches("gres").trim_start_matches([':', '/']);
        let counted = |(name, count)| Some((name, scaled(count, 1.0)? as u64));
        entry.rsplit_once([':', '=']).and_then(counted).unwrap_or((entry, 1))
    })
}

/// The GPUs in such a list, by type.
pub(crate) fn gres_gpus(list: &str) -> impl Iterator<Item = (Resource, u64)> {
    gres_resources(list).filter(|(found, _)| found.of_any_type() == Resource::GPUS)
}

/// All the resources in such a list.
pub(crate) fn gres_resources(list: &str) -> impl Iterator<Item = (Resource, u64)> {
    gres(list).map(|(name, count)| (resource(name), count))
}

/// The names and counts in a list such as `solver:2,other@server`. `None` for a choice, such as `a|b`.
pub(crate) fn licences(list: &str) -> Option<Vec<(&str, u64)>> {
    let entries = list.split([',', ';']).filter(|entry| !entry.is_empty());
    let counted = entries.map(|entry| match entry.split_once([':', '*', '=']) {
        _ if entry.contains('|') => None,
        Some((name, count)) => Some((name, scaled(count, 1.0)? as u64)),
        None => Some((entry, 1)),
    });
    counted.collect()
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
    fn memory_is_for_a_job_a_node_or_a_processor() {
        assert_eq!(memory("1.50G"), Some((1_536.0 * MEGABYTE, Per::Job)));
        assert_eq!(memory("4000n"), Some((4_000.0 * MEGABYTE, Per::Node)));
        assert_eq!(memory("500Mc"), Some((500.0 * MEGABYTE, Per::Proc)));
        assert_eq!(memory("2 kib"), Some((2_048.0, Per::Job)));
        assert_eq!(memory("plenty"), None);
    }

    #[test]
    fn gpus_are_counted_once() {
        let gpus = |text| tres(entries(text)).amount(Resource::GPUS);
        assert_eq!(gpus("gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G"), 2);
        assert_eq!(gpus("gres/gpu:a100=2,gres/gpu:v100=1"), 3);
        assert_eq!(gpus("cpu=4,gres/gpu=1+"), 0);
        let listed = |text| gres_gpus(text).map(|(_, count)| count).sum::<u64>();
        assert_eq!(["gpu", "gpu:2", "gres:gpu:k80:4,mic:1", "mic:1"].map(listed), [1, 2, 4, 0]);
    }
}
