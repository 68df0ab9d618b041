//! The figures of `watch` in Prometheus' text format, for node_exporter's textfile collector.

use std::fmt::Write;

use super::round::Round;

/// What has happened since the process started, and the last round that was completed.
#[derive(Default)]
pub(super) struct Metrics {
    pub(super) last: Round,
    pub(super) is_up: bool,
    pub(super) rounds: u64,
    pub(super) failures: u64,
    pub(super) accounting_failures: u64,
    pub(super) updates: u64,
    pub(super) own_factors: usize,
}

impl Metrics {
    pub(super) fn text(&self, cluster: &str) -> String {
        let cluster = cluster.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        let mut text = String::new();
        let mut family = |name: &str, help: &str, samples: &[(&str, f64)]| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            // Writing to a string cannot fail.
            let _ =
                writeln!(text, "# HELP foresched_{name} {help}\n# TYPE foresched_{name} {kind}");
            for (labels, value) in samples {
                let _ = writeln!(text, "foresched_{name}{{cluster=\"{cluster}\"{labels}}} {value}");
            }
        };
        let (round, none) = (&self.last, Default::default());
        let priorities = round.priorities.as_ref().unwrap_or(&none);
        for (name, help, value) in [
            ("up", "Whether the last round was completed.", u64::from(self.is_up)),
            (
                "last_round_timestamp_seconds",
                "When the last completed round began.",
                round.time as u64,
            ),
            ("rounds_total", "Rounds that were tried.", self.rounds),
            ("failed_rounds_total", "Rounds that were not completed.", self.failures),
            (
                "accounting_failures_total",
                "Rounds in which sacct failed.",
                self.accounting_failures,
            ),
            ("waiting_jobs", "Jobs and tasks that are waiting.", round.waiting as u64),
            ("running_jobs", "Jobs and tasks that are running.", round.running as u64),
            ("learned_jobs_total", "Jobs that have been learned from.", round.finished),
            ("applying", "Whether site factors are being set.", priorities.applied.into()),
            (
                "factor_changes_needed",
                "Factors that the order lacked.",
                priorities.changes_needed as u64,
            ),
            ("factor_updates_total", "Factors that have been set.", self.updates),
            ("own_factors", "Jobs and arrays that have a factor of ours.", self.own_factors as u64),
            ("foreign_factors", "Those with someone else's.", priorities.left_alone as u64),
            ("refused_factors", "Those that Slurm refuses to update.", priorities.refused as u64),
        ] {
            family(name, help, &[("", value as f64)]);
        }
        family("round_cpu_seconds", "The last round's CPU time.", &[("", round.cpu_seconds)]);

        let scores = [
            (r#",forecast="runtime""#, round.runtimes.sums),
            (r#",forecast="limit""#, round.limits.sums),
            (r#",forecast="wait""#, round.waits.sums),
        ];
        let help = "Forecasts made at submission whose outcomes are known.";
        family("scored_total", help, &scores.map(|(of, sums)| (of, sums.jobs as f64)));
        let help = "The sum of |ln(forecast / outcome)| over those.";
        family("log_error_total", help, &scores.map(|(of, sums)| (of, sums.log_error)));
        let help = "How many of those outcomes were within the bound.";
        family("covered_total", help, &scores.map(|(of, sums)| (of, sums.covered as f64)));
        text
    }
}
