//! When waiting jobs will start, or one that is not yet submitted would.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use nix::unistd::{User, geteuid};
use runtime_ml::live::Refits;
use trace_formats::text::printable;

use super::accounting::Accounting;
use super::cluster::{Answers, Cluster, Site, with_history};
use super::controller::Controller;
use super::desk::Address;
use super::new_job::NewJob;
use super::question::Question;
use super::starts::{Answer, Prospect, Times, Waiting};
use super::viewer::Viewer;
use crate::context::{Context, note, now, usage};
use crate::model_file;
use crate::progress::Bar;
use crate::table::Table;
use crate::units::{count, duration, or_dash};

/// The days of accounting that are learned from where no `watch` answers.
const HISTORY: u16 = 7;
/// How many jobs a reason for having no times names.
const NAMED: usize = 5;
const TIMES: [&str; 4] = ["Likely start", "Latest start", "Likely end", "Latest end"];

const EXAMPLES: &str = "Examples:
  foresched slurm when --me
  foresched slurm when --job 4711
  foresched slurm when -n 64 -t 4:00:00 -J ocean     which partition would be done first?";

/// Say when waiting jobs will start and end, or compare partitions for a new job
///
/// It asks a running `watch`. With none, or with a MODEL, it looks at Slurm itself.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct When {
    /// A model saved by `train`, which is left as it is
    #[arg(conflicts_with = "socket")]
    model: Option<PathBuf>,
    /// Only these jobs or arrays
    #[arg(short, long, alias = "job", value_name = "IDS", value_delimiter = ',')]
    jobs: Vec<String>,
    /// Only these users' jobs
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    user: Vec<String>,
    /// Only your own jobs
    #[arg(long, conflicts_with = "user")]
    me: bool,
    #[command(flatten)]
    address: Address,
    #[command(flatten)]
    controller: Controller,
    #[command(flatten)]
    new_job: NewJob,
}

impl When {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let me = || {
            Ok::<_, anyhow::Error>(
                User::from_uid(geteuid())?.context("this user has no name")?.name,
            )
        };
        let (question, refusals) = if self.new_job.is_given() {
            let user = match &self.user[..] {
                [] => me()?,
                [user] => user.clone(),
                _ => return Err(usage("a job that is not yet submitted has one user")),
            };
            self.new_job.question(&user, &self.controller)?
        } else {
            let users = if self.me { vec![me()?] } else { self.user.clone() };
            (Question::Waiting { ids: self.jobs.clone(), users }, Vec::new())
        };
        let asked =
            self.model.is_none().then(|| self.address.ask(&question, self.controller.timeout()));
        let mut answer = match asked.transpose()?.flatten() {
            Some(answer) => answer,
            None => self.work_out(question, context)?,
        };
        if let Some(partitions) = &mut answer.partitions {
            partitions.sort_by_key(|it| {
                [it.times.end_median, it.times.median].map(|time| time.unwrap_or(i64::MAX))
            });
            partitions.extend(refusals);
        }
        let found = answer.jobs.as_deref().unwrap_or_default();
        ensure!(
            self.jobs.is_empty() || !found.is_empty(),
            "no job {} was waiting when the queue was looked at, {} ago",
            self.jobs.join(" or "),
            answer.age()
        );
        context.print(&answer)
    }

    fn work_out(&self, question: Question, context: &mut Context) -> Result<Answer> {
        let model = self.model.as_ref().map(|path| model_file::load(context, path)).transpose()?;
        let settings = self.controller.settings()?;
        question.check(Some(geteuid().as_raw()), &settings)?;
        if model.is_none() {
            let path = self.address.path();
            note(format_args!(
                "no `slurm watch` is at {}, so learning from the last week",
                path.display()
            ));
        }
        let sees_all = !settings.jobs_are_private || settings.is_administrator(geteuid().as_raw());
        if !sees_all {
            note(
                "PrivateData may hide the jobs ahead of yours, which a `slurm watch` would know of",
            );
        }
        let site = sees_all.then(|| Site::describe(&self.controller)).flatten();
        let mut cluster = Cluster::new(with_history(model, HISTORY), settings.clone(), site)?;
        let viewer = Viewer::of(Some(geteuid().as_raw()), &settings);
        let since = cluster.live.known_until;
        let mut answers = Answers::fetch(
            &self.controller,
            &mut Accounting::hasty(),
            settings,
            since,
            cluster.zone.as_ref(),
        )?;
        if cluster.machine.is_some() {
            answers.add_details(&self.controller);
        }
        cluster.follow(answers, Refits::AtOnce, &mut Bar::new("learning"))?;
        let mut answer = cluster.empty_answer();
        match question {
            Question::Waiting { ids, users } => {
                let all = cluster.waiting();
                let (settings, access) = (&cluster.settings, &cluster.access);
                let seen = all.iter().filter(|job| {
                    !sees_all || job.is_shown_to(&viewer, !ids.is_empty(), settings, access)
                });
                answer.jobs = Some(seen.filter_map(|job| job.among(&ids, &users)).collect());
            }
            Question::New { job, choices } => {
                answer.partitions = Some(cluster.prospects(&job, choices, &viewer)?)
            }
        }
        Ok(answer)
    }
}

impl Answer {
    fn age(&self) -> String {
        duration(now().whole().saturating_sub(self.time).max(0) as f64)
    }
}

impl Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let table = match (&self.jobs, &self.partitions) {
            (_, Some(partitions)) if partitions.is_empty() => {
                return f.write_str("No partition is open to this user.");
            }
            (_, Some(partitions)) => partitions_table(partitions),
            (Some(jobs), _) if !jobs.is_empty() => jobs_table(jobs),
            _ => return f.write_str("No jobs are waiting."),
        };
        let cluster = printable(&self.cluster);
        write!(f, "{table}\n\nFrom now, by the queue of {cluster} as it was {} ago.", self.age())?;
        let jobs =
            self.jobs.iter().flatten().map(|job| (job.array().unwrap_or(&job.id), &job.times));
        let partitions = self.partitions.iter().flatten().map(|it| (&*it.partition, &it.times));
        let mut untimed = BTreeMap::<&str, Vec<&str>>::new();
        for (name, times) in jobs.chain(partitions) {
            times.why.iter().for_each(|why| untimed.entry(why).or_default().push(name));
        }
        for (why, mut names) in untimed {
            names.dedup();
            let others = names.split_off(NAMED.min(names.len())).len();
            let others =
                if others > 0 { format!(" and {} more", count(others)) } else { String::new() };
            write!(
                f,
                "\n{}",
                printable(&format!("No times for {}{others}: {why}.", names.join(", ")))
            )?;
        }
        Ok(())
    }
}

fn from_now(time: i64) -> String {
    match time.saturating_sub(now().whole()) {
        ..=0 => "now".into(),
        seconds => duration(seconds as f64),
    }
}

fn cells(times: &Times) -> [String; 4] {
    let start = match times.not_before {
        Some(bound) => format!("after {}", from_now(bound)),
        None => or_dash(times.median, from_now),
    };
    let [upper, end, latest_end] =
        [times.upper, times.end_median, times.end_upper].map(|time| or_dash(time, from_now));
    [start, upper, end, latest_end]
}

/// An array is one row, from the likely start of its first task to the latest end of its last.
fn jobs_table(jobs: &[Waiting]) -> Table {
    let mut table =
        Table::new(5, ["Job", "User", "Name", "Partition", "Reason"].iter().chain(&TIMES));
    for tasks in
        jobs.chunk_by(|a, b| a.array().is_some() && (a.array(), a.held) == (b.array(), b.held))
    {
        let (first, all) = (&tasks[0], || tasks.iter().map(|task| &task.times));
        let id = match first.array().filter(|_| tasks.len() > 1) {
            Some(array) => format!("{array} ({} tasks)", count(tasks.len())),
            None => first.id.clone(),
        };
        let times = Times {
            median: all().filter_map(|times| times.median).min(),
            upper: all().filter_map(|times| times.upper).max(),
            end_median: all().filter_map(|times| times.end_median).max(),
            end_upper: all().filter_map(|times| times.end_upper).max(),
            not_before: all().map(|times| times.not_before).min().flatten(),
            why: None,
        };
        let name = first.name.chars().take(24).collect();
        table.row(
            [&id, &first.user, &name, &first.partition, &first.reason]
                .into_iter()
                .chain(&cells(&times)),
        );
    }
    table
}

fn partitions_table(partitions: &[Prospect]) -> Table {
    let mut table = Table::new(2, ["Partition", "Can run", "Limit"].iter().chain(&TIMES));
    for Prospect { partition, limit, refused, times } in partitions {
        let can_run = refused.as_ref().map_or("yes".into(), |reason| format!("no: {reason}"));
        table.row(
            [partition, &can_run, &or_dash(*limit, duration)].into_iter().chain(&cells(times)),
        );
    }
    table
}
