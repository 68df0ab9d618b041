//! Limits as `sbatch` takes them, and local times across a change of the clocks.

use trace_formats::jobs::{Field, Unit};
use trace_formats::timestamp::Zone;

use super::*;

fn with_limits(limits: &[&str]) -> String {
    let rows: String = limits.iter().map(|limit| format!("0,60,1,{limit}\n")).collect();
    format!("submit,runtime,procs,timelimit\n{rows}")
}

fn minutes(log: &JobLog) -> Vec<i64> {
    log.jobs.iter().map(|job| job.submission.limit().unwrap().whole() / 60).collect()
}

#[test]
fn a_limit_with_days_has_hours_next() {
    let log = read(&with_limits(&["2-12:00", "2-12", "0-01:30", "1-00:00:00", "30:00"]));
    assert_eq!(minutes(&log), [3_600, 3_600, 90, 1_440, 30]);
}

#[test]
fn a_bare_limit_beside_sbatchs_forms_needs_its_unit() {
    let text = with_limits(&["2-12", "90"]);
    assert!(matches!(
        problem(&text),
        Problem::ContradictedUnit { field: Field::RequestedTime, .. }
    ));
    let options =
        configured(|options| _ = options.unit_of.insert(Field::RequestedTime, Unit::Minutes));
    assert_eq!(minutes(&read_with(&text, &options)), [3_600, 90]);
}

#[test]
fn a_change_of_the_clocks_is_noticed_where_no_zone_is_given() {
    let spring = fixture("spring-hour.psv");
    assert_eq!(read(&spring).clock_change, Some(2));
    let paris = configured(|options| options.zone = Zone::named("Europe/Paris").ok());
    let placed = read_with(&spring, &paris);
    assert_eq!((placed.clock_change, waits(&placed)), (None, vec![Some(60), Some(120)]));

    let is_noticed = |names: &str, [submit, start, end]: [&str; 3], rest: &str| {
        let times = [submit, start, end].map(|time| format!("27.10.2024 {time}")).join(",");
        read(&format!("submit,start,end,{names}\n{times},{rest}\n")).clock_change.is_some()
    };
    assert!(is_noticed("cpus,runtime", ["01:00", "01:30", "04:30"], "1,04:00:00"));
    assert!(is_noticed("cpus", ["02:40", "02:50", "02:10"], "1"));
    assert!(is_noticed("cpus", ["02:50", "02:10", "05:00"], "1"));
    assert!(!is_noticed("cpus,runtime", ["01:00", "01:30", "04:30"], "1,03:00:00"));
    assert!(!is_noticed("cpus,runtime,suspended", ["01:00", "01:30", "04:30"], "1,02:00:00,3600"));
}
