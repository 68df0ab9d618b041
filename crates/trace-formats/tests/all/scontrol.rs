//! What `scontrol --details show jobs` printed on 22.05.

use predict_core::jobs::{Label, Resource};
use trace_formats::slurm::scontrol;

const JOBS: &str = include_str!("../fixtures/scontrol-jobs.txt");

#[test]
fn a_running_job_has_its_cpus_on_each_node() {
    let job = &scontrol::read(JOBS).jobs[&1];
    assert_eq!(job.nodes, [("n3".into(), 4), ("n4".into(), 1)]);
    assert_eq!(job.constraints.on_each_node, [(Resource::GPUS, 1)]);
    assert_eq!(job.constraints.memory_per_cpu, Some(150 << 20));
}

#[test]
fn a_waiting_job_has_its_whole_request() {
    let shown = scontrol::read(JOBS);
    assert!(shown.faults.is_empty());
    let asked = |job| &shown.jobs[&job].constraints;
    assert_eq!(asked(3).licences, [(Label::new("solver"), 2)]);
    assert_eq!((asked(5).array_limit, asked(40).starts_with), (Some(2), Some(39)));
    assert!(!asked(9).features.accept(&[]));
    // These asked for `-n8` and for `-N1 -n4`.
    assert_eq!([asked(15).may_spread, asked(17).may_spread], [true, false]);
    assert!(shown.jobs[&22].is_exclusive && asked(24).takes_all_memory);
}

#[test]
fn what_is_not_modelled_is_named() {
    let shown = scontrol::read(JOBS);
    let named = shown.jobs.values().filter_map(|job| job.not_modelled.as_ref()?.split('=').next());
    let mut named = Vec::from_iter(named);
    named.sort_unstable();
    assert_eq!(named, ["Contiguous", "Features", "OverSubscribe"]);
}

#[test]
fn a_record_that_is_broken_or_imitated_costs_only_its_job() {
    let broken = JOBS.replacen("NumNodes=2", "NumNodes=two", 1);
    let imitated = JOBS.replacen("WorkDir=/", "WorkDir=/\nJobId=3 JobName=other", 1);
    for (text, job) in [(broken, 1), (imitated, 3)] {
        let shown = scontrol::read(&text);
        assert!(
            shown.faults.iter().all(|fault| fault.line().is_some()) && !shown.faults.is_empty()
        );
        assert!(shown.jobs[&job].not_modelled.is_some() && shown.jobs[&22].is_exclusive);
    }
}
