//! The settings of a whole cluster: selection, the schedulers and priority.

use predict_core::jobs::Seconds;
use sched_sim::site::{Preemption, Site};

use super::hardware::Selection;
use super::statements::Statements;
use crate::Error;
use crate::slurm_values::{TIME, time};

/// Keys that change a schedule, each with the values that do not.
const UNMODELLED: [(&str, &[&str]); 22] = [
    ("BurstBufferType", &[]),
    ("CompleteWait", &["0"]),
    ("DefCpuPerGPU", &["0"]),
    ("DefMemPerGPU", &["0"]),
    ("DownNodes", &[]),
    ("JobSubmitPlugins", &[]),
    ("MaxMemPerCPU", &["0"]),
    ("MaxMemPerNode", &["0"]),
    ("MCSPlugin", &["mcs/none"]),
    ("NodeFeaturesPlugins", &[]),
    ("OverTimeLimit", &["0"]),
    ("PreemptExemptTime", &["0", "00:00:00"]),
    ("PreemptMode", &["off", "cancel", "requeue"]),
    ("PreemptParameters", &[]),
    ("PreemptType", &["preempt/none", "preempt/qos", "preempt/partition_prio"]),
    ("PriorityFlags", &["fair_tree"]),
    ("PrioritySiteFactorPlugin", &["site_factor/none"]),
    ("PriorityUsageResetPeriod", &[]),
    ("PriorityWeightTRES", &[]),
    ("ResvOverRun", &["0"]),
    ("SuspendProgram", &[]),
    ("TopologyPlugin", &["topology/none", "topology/default", "topology/flat"]),
];

/// `SchedulerParameters` that concern only how long Slurm's own work takes, or what it logs.
const HARMLESS: &str = "bf_continue bf_max_time bf_yield_interval bf_yield_sleep bf_yield_rpc_cnt \
    build_queue_timeout max_rpc_cnt max_sched_time max_script_size max_submit_line_size sched_min_interval \
    enable_user_top kill_invalid_depend nohold_on_prolog_fail salloc_wait_nodes sbatch_wait_nodes";

pub(super) fn selection(statements: &Statements, site: &mut Site) -> Selection {
    let kind = statements.value("SelectType").map(str::to_lowercase);
    if kind.is_none() {
        site.not_modelled
            .push("no SelectType: nodes are taken to be shared, as from Slurm 23.11".into());
    }
    let parameters = statements.value("SelectTypeParameters").unwrap_or("CR_Core_Memory");
    let modelled = [
        "cr_cpu",
        "cr_core",
        "cr_memory",
        "cr_cpu_memory",
        "cr_core_memory",
        "cr_core_default_dist_block",
    ];
    let others =
        parameters.split(',').filter(|parameter| !modelled.contains(&&*parameter.to_lowercase()));
    site.not_modelled.extend(others.map(|parameter| format!("SelectTypeParameters={parameter}")));
    Selection {
        whole_nodes: kind.is_some_and(|kind| kind.ends_with("linear")),
        counts_memory: parameters.to_lowercase().contains("memory"),
    }
}

/// What `PreemptType` and `PreemptMode` say of the whole cluster.
#[derive(Clone, Copy)]
pub(super) struct Preempting {
    pub(super) is_by_partition: bool,
    pub(super) is_by_qos: bool,
    usual: Option<Preemption>,
    may_requeue: bool,
}

impl Preempting {
    pub(super) fn of(statements: &Statements) -> Self {
        let kind = statements.value("PreemptType").unwrap_or_default().to_lowercase();
        let unset = Self {
            is_by_partition: kind.ends_with("partition_prio"),
            is_by_qos: kind.ends_with("qos"),
            usual: None,
            may_requeue: statements.value("JobRequeue") != Some("0"),
        };
        Self { usual: unset.mode(statements.value("PreemptMode")), ..unset }
    }

    /// What happens to the jobs of a partition or a QOS that has this `PreemptMode`, or none.
    pub(super) fn mode(self, own: Option<&str>) -> Option<Preemption> {
        let own = own.unwrap_or("cluster").to_lowercase();
        let mode = own.split(',').find_map(|mode| match mode {
            "requeue" if self.may_requeue => Some(Some(Preemption::Requeue)),
            "cancel" | "requeue" => Some(Some(Preemption::Cancel)),
            "suspend" => Some(Some(Preemption::Suspend)),
            "off" => Some(None),
            _ => None,
        });
        mode.unwrap_or(self.usual)
    }
}

pub(super) fn describe(statements: &Statements, site: &mut Site) -> Result<(), Error> {
    for (key, harmless) in UNMODELLED {
        site.not_modelled.extend(
            statements.setting(key).and_then(|setting| setting.unless_harmless(key, harmless)),
        );
    }
    site.scheduler.backfill = statements
        .value("SchedulerType")
        .is_none_or(|kind| kind.to_lowercase().ends_with("backfill"));
    schedulers(statements, site)?;
    priority(statements, site)
}

fn schedulers(statements: &Statements, site: &mut Site) -> Result<(), Error> {
    let Some(statement) = statements.setting("SchedulerParameters") else { return Ok(()) };
    let rules = &mut site.scheduler;
    for parameter in
        statement.get("SchedulerParameters").into_iter().flat_map(|list| list.split(','))
    {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let fault = || {
            statement
                .place
                .fault(format_args!("{name}: expected a whole number, found {value:.60?}"))
        };
        let count = || value.parse::<u32>().map_err(|_| fault());
        let seconds = |least: u32| count().map(|count| Seconds::new(count.max(least).into()));
        match &*name.to_lowercase() {
            "bf_interval" if value == "-1" => rules.backfill = false,
            "sched_interval" if value == "-1" => {
                site.not_modelled.push(format!("SchedulerParameters={parameter}"))
            }
            "sched_interval" => rules.interval = seconds(1)?,
            "default_queue_depth" => rules.depth = count()?,
            "batch_sched_delay" => rules.submit_delay = seconds(0)?,
            "bf_interval" => rules.backfill_interval = seconds(1)?,
            "bf_max_job_test" | "max_job_bf" => rules.backfill_depth = count()?,
            "bf_max_job_user" => {
                rules.backfill_user_depth = Some(count()?).filter(|&depth| depth > 0)
            }
            "bf_max_job_part" => {
                rules.backfill_partition_depth = Some(count()?).filter(|&depth| depth > 0)
            }
            "bf_max_job_array_resv" => rules.backfill_array_depth = count()?,
            "bf_window" => rules.backfill_window = seconds(1)? * 60,
            "bf_resolution" => rules.backfill_resolution = seconds(1)?,
            other
                if other.is_empty()
                    || HARMLESS.split_whitespace().any(|harmless| harmless == other) => {}
            _ => site.not_modelled.push(format!("SchedulerParameters={parameter}")),
        }
    }
    Ok(())
}

fn priority(statements: &Statements, site: &mut Site) -> Result<(), Error> {
    if statements.value("PriorityType").is_some_and(|kind| kind.to_lowercase().ends_with("basic")) {
        return Ok(());
    }
    let weights = &mut site.priority;
    for (key, weight) in [
        ("PriorityWeightAge", &mut weights.age),
        ("PriorityWeightFairshare", &mut weights.fair_share),
        ("PriorityWeightJobSize", &mut weights.size),
        ("PriorityWeightPartition", &mut weights.partition),
        ("PriorityWeightQOS", &mut weights.qos),
        ("PriorityWeightAssoc", &mut weights.association),
    ] {
        *weight = statements
            .setting(key)
            .map(|statement| statement.count(key))
            .transpose()?
            .flatten()
            .unwrap_or(0);
    }
    for (key, length, least) in [
        ("PriorityMaxAge", &mut weights.max_age, Seconds::ONE),
        ("PriorityDecayHalfLife", &mut weights.half_life, Seconds::ZERO),
        ("PriorityCalcPeriod", &mut weights.period, Seconds::ONE),
    ] {
        let stated = statements
            .setting(key)
            .map(|statement| statement.parse(key, TIME, time))
            .transpose()?;
        *length = stated.flatten().map_or(*length, |stated| stated.max(least));
    }
    weights.favour_small = statements
        .setting("PriorityFavorSmall")
        .is_some_and(|statement| statement.is_yes("PriorityFavorSmall"));
    Ok(())
}
