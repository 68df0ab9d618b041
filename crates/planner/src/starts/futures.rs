//! Waits by simulating the queue forward.

use std::cmp::Reverse;
use std::collections::HashSet;

use predict_core::Progress;
use predict_core::jobs::{
    Constraints, Forecast, JobId, Label, Phase, Resource, Resources, Seconds, Submission,
};
use sched_sim::policy::SitePolicy;
use sched_sim::{Futures, Running, Settings, Snapshot, Timing};

use super::{LiveMachine, NoForecast, NotSimulated, Queued, Starts, WaitsFor};

/// A simulated wait this short is only for the scheduler's next pass.
const AT_ONCE: Seconds = Seconds::new(30);
/// By now the scheduler would have started a job that nothing keeps back.
const OVERDUE: Seconds = Seconds::new(120);

/// `None` for a job that is running.
pub(super) type Simulated = Option<Result<Timing, NoForecast>>;

/// The queue as a simulation takes it.
struct Scene {
    /// In submit order, each with the forecast of its whole runtime.
    jobs: Vec<(Submission, Option<Forecast>)>,
    /// Of each job, its place in the queue. A new job is after the last.
    places: Vec<usize>,
    snapshot: Snapshot,
}

impl Starts<'_> {
    /// One for each job of the queue, and then one for a `new` job at its end.
    pub(super) fn simulate(
        &self,
        new: Option<(Submission, Option<Forecast>)>,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Simulated>, NotSimulated> {
        let competing =
            self.queue.iter().filter(|job| job.record.phase == Phase::Running || job.competes());
        if competing.count() > Self::MAX_SIMULATED_JOBS {
            return Err(NotSimulated::TooManyJobs);
        }
        let site = self.machine.ok_or(NotSimulated::NoMachine)?;
        let mut waits = vec![None; self.queue.len() + usize::from(new.is_some())];
        let suspended: Vec<_> =
            self.queue.iter().filter(|job| job.is_suspended && !site.resumes_jobs()).collect();
        let settings = Settings::on(site.less(&suspended).map_err(NotSimulated::Failed)?);
        let mut scene = self.scene(site, new);
        let simulated = loop {
            let priority = |&place: &usize| match self.queue.get(place) {
                Some(job) if job.is_suspended => f64::MAX,
                job => job.map_or(0.0, |job| job.priority.into()),
            };
            let priorities: Vec<f64> = scene.places.iter().map(priority).collect();
            let policy = SitePolicy::default()
                .with_site_factor(move |job, _| priorities[job.ticket.index()]);
            match Futures::new(settings.clone(), policy).timings(
                &scene.jobs,
                &scene.snapshot,
                progress,
            ) {
                Ok(simulated) => break simulated,
                Err(sched_sim::Error::Snapshot { job, .. }) if scene.give_way(job, site) => {}
                Err(sched_sim::Error::Cancelled(_)) => return Err(NotSimulated::Cancelled),
                Err(error) => return Err(NotSimulated::Failed(error)),
            }
        };

        let is_at_once = |wait: &Option<Result<Timing, _>>| matches!(wait, Some(Ok(timing)) if timing.wait.median() <= AT_ONCE.as_f64());
        let jobs = || scene.jobs.iter().map(|job| &job.0).zip(&scene.places).zip(&simulated);
        let at_once = jobs().filter(|(_, wait)| is_at_once(wait));
        let kept_back =
            self.partitions_kept_back(at_once.filter_map(|((_, &place), _)| self.queue.get(place)));
        for ((job, &place), wait) in jobs() {
            waits[place] = match wait {
                _ if is_at_once(wait) && kept_back.contains(&job.queue) => {
                    Some(Err(NoForecast::KeptBack))
                }
                wait => wait.map(|wait| wait.map_err(NoForecast::Never)),
            };
        }
        Ok(waits)
    }

    /// The partitions in which the scheduler has left a job waiting that seems `free_to_start`, and no
    /// job has just ended to explain that. Something that is not simulated is in the way there.
    fn partitions_kept_back<'q>(
        &self,
        free_to_start: impl Iterator<Item = &'q Queued<'q>>,
    ) -> HashSet<Option<Label>> {
        let is_overdue = |job: &&Queued<'_>| {
            job.not_modelled.is_none()
                && !job.is_suspended
                && job.request.earliest_start() + OVERDUE < self.now
        };
        let mut partitions: HashSet<_> =
            free_to_start.filter(is_overdue).map(|job| job.request.queue).collect();
        for Queued { record, .. } in &self.queue {
            let has_just_ended =
                record.start.is_some() && record.end().is_some_and(|end| self.now < end + AT_ONCE);
            if has_just_ended || record.phase == Phase::Changing {
                partitions.remove(&record.submission.queue);
            }
        }
        partitions
    }

    fn scene(&self, site: &LiveMachine, new: Option<(Submission, Option<Forecast>)>) -> Scene {
        let requests =
            self.queue.iter().map(|job| &*job.request).chain(new.as_ref().map(|new| &new.0));
        let awaited: HashSet<JobId> =
            requests.flat_map(Submission::dependencies).map(|dependency| dependency.job).collect();
        let mut places: Vec<usize> = (0..self.queue.len()).collect();
        places.sort_by_key(|&place| self.queue[place].request.time);
        let mut scene =
            Scene { jobs: Vec::new(), places: Vec::new(), snapshot: Snapshot::at(self.now) };
        for place in places {
            let queued @ Queued { record, nodes, .. } = &self.queue[place];
            let id = self.live.job_id(&record.id).unwrap_or(unused_id(place));
            let has_stopped = queued.is_suspended && !site.resumes_jobs();
            let takes_part = (record.phase == Phase::Running && !has_stopped) || queued.competes();
            // Another job would not wait for one that the simulation does not know.
            let holds_up_another =
                (record.phase == Phase::Waiting || has_stopped) && awaited.contains(&id);
            if !takes_part && !holds_up_another {
                continue;
            }
            let mut job = Submission::clone(&queued.request);
            (job.id, job.time, job.procs) = (id, job.time.min(self.now), job.procs.max(1));
            let mut runtime = self.live.latest_forecast(&record.id);
            if !takes_part {
                job.eligible = Some(Seconds::NEVER);
            } else if queued.is_suspended {
                let mut constraints = job.constraints().clone();
                constraints.named_nodes =
                    nodes.iter().map(|node| &*node.0).collect::<Vec<_>>().join(",");
                job = job.with_constraints(constraints);
            } else if let Some(start) = record.start {
                let mut running = Running::new(id, self.now - start.clamp(job.time, self.now));
                running.nodes.clone_from(nodes);
                scene.snapshot.running.push(running);
                (job.eligible, runtime) =
                    (None, self.live.revise(&record.id, self.now).ok().flatten());
            }
            scene.jobs.push((job, runtime));
            scene.places.push(place);
        }
        if let Some((mut job, runtime)) = new {
            job.id = unused_id(self.queue.len());
            scene.jobs.push((job, runtime));
            scene.places.push(self.queue.len());
        }
        // Those whose nodes are known are put back first, so that no other takes their place.
        scene.snapshot.running.sort_by_key(|job| (job.nodes.is_empty(), Reverse(job.age)));
        scene.snapshot.drained.clone_from(&site.down);
        scene
    }
}

impl Scene {
    /// Asks less for a running job that does not fit where it is said to be, so that it costs only its
    /// own nodes: first no memory, then only its CPUs, and at last its nodes are drained in its place.
    fn give_way(&mut self, id: JobId, site: &LiveMachine) -> bool {
        let index = self.jobs.iter().position(|(job, _)| job.id == id);
        let place = self.snapshot.running.iter().position(|running| running.job == id);
        let (Some(index), Some(place)) = (index, place) else { return false };
        let job = &mut self.jobs[index].0;
        let mut lenient = Constraints::default();
        (lenient.cpus_per_task, lenient.memory_per_cpu) = (Some(1), Some(0));
        let no_memory = job.clone().with_amount(Resource::MEMORY, 0).with_constraints(lenient);
        let only_cpus = no_memory
            .clone()
            .with_resources(Resources::cpus(job.procs).on_nodes(job.nodes().unwrap_or(0)));
        if *job != no_memory {
            *job = no_memory;
        } else if *job != only_cpus {
            *job = only_cpus;
        } else {
            job.eligible = Some(Seconds::NEVER);
            let nodes = self.snapshot.running.remove(place).nodes.into_iter().map(|node| node.0);
            self.snapshot.drained.extend(nodes.filter(|node| site.clone().without(node).is_ok()));
        }
        true
    }
}

impl Queued<'_> {
    /// Whether it waits, and could start without anyone's help.
    pub(crate) fn competes(&self) -> bool {
        self.record.phase == Phase::Waiting
            && matches!(self.waits_for, WaitsFor::Turn | WaitsFor::Condition)
            && self.request.eligible != Some(Seconds::NEVER)
    }
}

/// The predictor counts its jobs from 0, so it has given none of these.
fn unused_id(place: usize) -> JobId {
    JobId(u64::MAX - place as u64)
}
