//! Licences, and the reservations that `scontrol show reservations` prints.

use predict_core::jobs::Seconds;
use sched_sim::site::{Reservation, Site};

use super::statements::{Statement, Statements};
use crate::Error;
use crate::slurm_values::licences;

/// Flags that change nothing in a schedule, or that are modelled.
const PLAIN_FLAGS: &str = "MAINT SPEC_NODES ALL_NODES PART_NODES IGNORE_JOBS STATIC OVERLAP NO_HOLD_JOBS_AFTER_END \
    USER_DELETE HOURLY DAILY WEEKLY";

pub(super) fn describe_licences(statements: &Statements, site: &mut Site) -> Result<(), Error> {
    if let Some(setting) = statements.setting("Licenses") {
        let read = |list: &str| {
            Some(Vec::from_iter(
                licences(list)?.into_iter().map(|(name, count)| (name.to_owned(), count)),
            ))
        };
        for (name, count) in
            setting.parse("Licenses", "a list such as solver:4", read)?.unwrap_or_default()
        {
            let total = site.licences.entry(name).or_default();
            *total = total.saturating_add(count);
        }
    }
    for licence in statements.records("LicenseName") {
        let name = &licence.pairs[0].1;
        site.licences.insert(name.clone(), licence.count("Total")?.unwrap_or(0).into());
        if licence.is_yes("Remote") {
            site.not_modelled.push(format!("what other clusters use of the licence {name}"));
        }
    }
    Ok(())
}

/// A reservation that cannot be read or modelled is listed, and costs nothing else.
pub(super) fn describe_reservations(statements: &Statements, site: &mut Site) {
    for record in statements.records("ReservationName") {
        let name = &record.pairs[0].1;
        match reservation(record) {
            Ok(Some(reservation)) => {
                let others = flags(record)
                    .filter(|flag| !PLAIN_FLAGS.split_whitespace().any(|plain| plain == *flag));
                site.not_modelled
                    .extend(others.map(|flag| format!("the flag {flag} of reservation {name}")));
                site.not_modelled.extend(
                    record
                        .get("Licenses")
                        .map(|list| format!("Licenses={list} of reservation {name}")),
                );
                site.reservations.push(reservation);
            }
            Ok(None) => site
                .not_modelled
                .push(format!("reservation {name}, which is not of whole nodes at a fixed time")),
            Err(error) => {
                site.not_modelled.push(format!("reservation {name}, which cannot be read: {error}"))
            }
        }
    }
}

fn flags(record: &Statement) -> impl Iterator<Item = &str> {
    record.get("Flags").into_iter().flat_map(|flags| flags.split(','))
}

fn reservation(record: &Statement) -> Result<Option<Reservation>, Error> {
    let time = |key| record.parse(key, "Unix time, or a date such as 2024-03-04T08:00:00", instant);
    let (Some(nodes), Some(from), Some(until)) =
        (record.get("Nodes"), time("StartTime")?, time("EndTime")?)
    else {
        return Ok(None);
    };
    if record.get("CoreIDs").is_some()
        || until <= from
        || flags(record).any(|flag| flag == "TIME_FLOAT")
    {
        return Ok(None);
    }
    let mut reservation = Reservation::new(&record.pairs[0].1, nodes, from..until);
    let every = flags(record).find_map(|flag| match flag {
        "HOURLY" => Some(Seconds::HOUR),
        "DAILY" => Some(Seconds::DAY),
        "WEEKLY" => Some(Seconds::DAY * 7),
        _ => None,
    });
    match every {
        // It is held again as soon as it ends.
        Some(every) if every <= until - from => {
            reservation.until = from + every * Reservation::REPEATS as i64
        }
        every => reservation.every = every,
    }
    Ok(Some(reservation))
}

/// A date is taken as UTC, as it is in a log that is read with no zone.
fn instant(text: &str) -> Option<Seconds> {
    let of_date = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let seconds =
        text.parse::<u32>().ok().map(i64::from).or_else(|| Some(of_date()?.as_second()))?;
    Some(Seconds::new(seconds))
}
