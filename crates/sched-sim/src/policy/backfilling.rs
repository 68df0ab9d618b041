use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use predict_core::jobs::Seconds;

use super::backfilling_on_nodes::Shadow;
use super::{BackfillOrder, Hedged, InOrder, Policy, Priority, QueueOrder, ShortestFirst};
use crate::machine::Class;
use crate::policy::index::{Candidates, Opening, Reach, Releases, Tournament};
use crate::{ActiveJob, Cluster, Error, Ticket, Usage};

/// Starts jobs from the head of a queue while they fit, and may then backfill around a
/// reservation for the head.
///
/// The *shadow time* is the earliest expected end at which the head fits, and the *extra*
/// processors are those free then beyond its need. A later job is backfilled if it fits now, and
/// either is expected to end by the shadow time or fits in the extra processors, which it uses up.
/// On nodes, the second is that the head would still fit at the shadow time, in every resource.
///
/// The named policies are compositions, and so can yours be:
///
/// ```
/// use sched_sim::policy::{Backfilling, ExpansionFactor, ShortestFirst};
///
/// let policy = Backfilling::queue(ExpansionFactor).backfill(ShortestFirst);
/// ```
#[derive(Clone, Debug)]
pub struct Backfilling {
    queue_order: Arc<dyn QueueOrder>,
    backfill_order: Option<Arc<dyn BackfillOrder>>,
    at_each_pass: Option<PassPriority>,
    reserve_by_limits: bool,
    refreshes: bool,
    guard: Option<Guard>,
    longest_wait: Seconds,
    /// `None` in submit order, which the cluster keeps.
    queue: Option<Tournament>,
    candidates: Candidates,
    releases: Releases,
}

type PriorityNow = dyn Fn(&ActiveJob<'_>, &Cluster<'_>) -> f64 + Send + Sync;

#[derive(Clone)]
struct PassPriority(Arc<PriorityNow>);

impl fmt::Debug for PassPriority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PassPriority")
    }
}

/// When a job has waited long enough to be protected from starving.
///
/// Such jobs go ahead of all others, in submit order. Around one, jobs are backfilled by their
/// limits and not by their estimates, so no wrong forecast can delay it further.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Guard {
    /// The wait, as a share of the longest that any job has had so far. That suits it to the
    /// machine: where nobody waits a day, a day's patience would only make the longest wait longer.
    pub share_of_longest: f64,
    /// It is never less than this.
    pub at_least: Seconds,
    /// It is never more than this.
    pub at_most: Seconds,
}

impl Guard {
    /// Protects a job once it has waited this share of the longest wait, kept within `range`.
    pub const fn new(share_of_longest: f64, range: RangeInclusive<Seconds>) -> Self {
        Self { share_of_longest, at_least: *range.start(), at_most: *range.end() }
    }

    fn patience(self, longest_wait: Seconds) -> Seconds {
        let share = Seconds::new((self.share_of_longest * longest_wait.as_f64()) as i64);
        share.max(self.at_least).min(self.at_most)
    }
}

impl Backfilling {
    /// First come, first served, with no backfilling.
    pub fn fcfs() -> Self {
        Self::queue(InOrder)
    }

    /// The shortest estimate first, with no backfilling. Long jobs can starve.
    pub fn sjf() -> Self {
        Self::queue(ShortestFirst)
    }

    /// EASY backfilling (Lifka, JSSPP 1995).
    pub fn easy() -> Self {
        Self::queue(InOrder).backfill(InOrder)
    }

    /// EASY, trying the shortest candidates first. With `LastTwo` estimates this is EASY++.
    pub fn easy_sjbf() -> Self {
        Self::queue(InOrder).backfill(ShortestFirst)
    }

    /// The policy that is built to use forecasts, with a different estimate for each decision.
    ///
    /// Forecasts put straight into EASY make waits worse, because underestimated jobs make the
    /// head's reservation slip for ever. So here:
    ///
    /// - the reservation comes from the running jobs' *limits*;
    /// - a job is backfilled if its forecast *median* fits;
    /// - the queue and the candidates are ordered by [`Hedged`] length;
    /// - a waiting job's forecast is refreshed as its user's other jobs end;
    /// - a job that has waited half as long as any job has (an hour at least, three days at most)
    ///   goes first, and only limits may backfill around it.
    pub fn predictive() -> Self {
        let guard = Guard::new(0.5, Seconds::HOUR..=Seconds::DAY * 3);
        Self::queue(Hedged).backfill(Hedged).reserve_by_limits().refresh_forecasts().guard(guard)
    }

    /// EASY by a priority that is recomputed for every waiting job at each pass, and so may depend
    /// on what is running. The highest is first, for the head and for backfilling alike.
    ///
    /// ```
    /// use sched_sim::policy::Backfilling;
    ///
    /// // Whoever holds the fewest processors goes first.
    /// let policy = Backfilling::by_priority(|job, cluster| {
    ///     let own = cluster.running().filter(|other| other.submission.user == job.submission.user);
    ///     -own.map(|other| f64::from(other.procs)).sum::<f64>()
    /// });
    /// ```
    pub fn by_priority(
        priority: impl Fn(&ActiveJob<'_>, &Cluster<'_>) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self {
            at_each_pass: Some(PassPriority(Arc::new(priority))),
            queue: Some(Tournament::default()),
            ..Self::easy()
        }
    }

    /// A queue in the given order, with no backfilling yet.
    pub fn queue(order: impl QueueOrder + 'static) -> Self {
        Self {
            queue: (!order.is_submit_order()).then(Tournament::default),
            queue_order: Arc::new(order),
            backfill_order: None,
            at_each_pass: None,
            reserve_by_limits: false,
            refreshes: false,
            guard: None,
            longest_wait: Seconds::ZERO,
            candidates: Candidates::default(),
            releases: Releases::default(),
        }
    }

    /// Backfills, trying candidates in the given order.
    #[must_use]
    pub fn backfill(mut self, order: impl BackfillOrder + 'static) -> Self {
        self.backfill_order = Some(Arc::new(order));
        self
    }

    /// Finds the shadow time from the running jobs' limits and not from their estimates.
    #[must_use]
    pub fn reserve_by_limits(mut self) -> Self {
        self.reserve_by_limits = true;
        self
    }

    /// Asks the predictor again about waiting jobs, as their users' other jobs end.
    #[must_use]
    pub fn refresh_forecasts(mut self) -> Self {
        self.refreshes = true;
        self
    }

    /// Protects jobs that have waited long.
    #[must_use]
    pub fn guard(mut self, guard: Guard) -> Self {
        self.guard = Some(guard);
        self
    }

    fn release_time(&self, job: &ActiveJob<'_>) -> Seconds {
        if self.reserve_by_limits { job.latest_end() } else { job.expected_end() }
    }

    fn is_overdue(&self, wait: Seconds) -> bool {
        self.guard.is_some_and(|guard| wait >= guard.patience(self.longest_wait))
    }

    #[inline]
    fn head<'a, 'c>(&mut self, cluster: &'c Cluster<'a>) -> Option<&'c ActiveJob<'a>> {
        let oldest = cluster.waiting().next()?;
        let is_overdue = self.is_overdue(cluster.now() - oldest.queued);
        match &mut self.queue {
            Some(queue) if !is_overdue && cluster.queue_length() > 1 => {
                cluster.job(queue.highest(cluster.now())?).ok()
            }
            _ => Some(oldest),
        }
    }

    /// Notes that a job has left the queue and is running.
    #[inline(always)]
    fn started(&mut self, job: &ActiveJob<'_>) {
        self.on_withdraw(job);
        self.add_running(job);
    }

    #[inline(always)]
    fn add_running(&mut self, job: &ActiveJob<'_>) {
        self.longest_wait = self.longest_wait.max(job.started.unwrap_or(job.queued) - job.queued);
        if self.backfill_order.is_some() {
            self.releases.insert(job, self.release_time(job));
        }
    }

    #[inline(never)]
    fn recompute(&mut self, cluster: &Cluster<'_>) {
        let (Some(PassPriority(priority)), Some(queue)) = (&self.at_each_pass, &mut self.queue)
        else {
            return;
        };
        for job in cluster.waiting() {
            // NaN comes last, and adding 0 makes -0 equal to it.
            let priority =
                priority(job, cluster).max(f64::NEG_INFINITY).clamp(f64::MIN, f64::MAX) + 0.0;
            queue.insert(job, Priority { initial: priority, per_second: 0.0 });
            // A float's bits order as it does, once those of a negative one are turned round.
            let bits = priority.to_bits() as i64;
            self.candidates.remove(job);
            self.candidates.insert(job, !(bits ^ ((bits >> 63) & i64::MAX)));
        }
    }

    #[inline(never)]
    fn backfill_on_nodes(&mut self, cluster: &mut Cluster<'_>, head: Ticket) -> Result<(), Error> {
        let (now, job, nodes) =
            (cluster.now(), *cluster.job(head)?, cluster.uneven_nodes().ok_or(Error::NoMachine)?);
        let has_room = |&shape: &u32| {
            let class = Class { shape, charge: 0 };
            nodes.demand(class).cpus <= cluster.free()
                && nodes.fits(class, &nodes.allowed_now(class, now, Seconds::ONE))
        };
        let mut shapes = self.candidates.shapes().filter(has_room).peekable();
        if job.promised.is_some() && shapes.peek().is_none() {
            return Ok(());
        }
        let class = nodes.seats[job.slot].class;
        let releases = self.releases.iter().map(|(end, ticket)| (end, cluster.slot_of(ticket)));
        let prospect = nodes.earliest(class, job.time_left(), now, releases);
        let start = prospect.as_ref().map_or(Seconds::NEVER, |prospect| prospect.start);
        let window =
            Reach { length: window(now, start), by_limit: self.is_overdue(now - job.queued) };
        let mut shadow = Shadow::new(class, prospect, window, shapes);
        cluster.promise(head, start)?;
        while let (Some(ticket), Some(nodes)) =
            (self.candidates.first_within(&shadow.reaches), cluster.uneven_nodes())
        {
            if let Some(placement) = shadow.place(nodes, cluster.job(ticket)?, now) {
                self.started(cluster.start_checked(ticket, placement)?);
            }
        }
        Ok(())
    }

    fn backfill_around(&mut self, cluster: &mut Cluster<'_>, head: Ticket) -> Result<(), Error> {
        let &ActiveJob { procs, promised, queued, .. } = cluster.job(head)?;
        let (now, free) = (cluster.now(), cluster.free());
        if promised.is_some() && !self.candidates.any_fits(free) {
            return Ok(());
        }
        let shadow = self.releases.time_of(procs - free);
        cluster.promise(head, shadow)?;
        let mut opening = Opening {
            free,
            extra: free + self.releases.by(shadow) - procs,
            window: window(now, shadow),
            by_limit: self.is_overdue(now - queued),
        };
        while let Some(ticket) = self.candidates.first_in(opening) {
            let job = cluster.start(ticket)?;
            self.started(job);
            opening.free -= job.procs;
            if (if opening.by_limit { job.limit } else { job.estimate }) > opening.window {
                opening.extra -= job.procs;
            }
        }
        Ok(())
    }
}

/// How long a job may be, to end by the shadow time. Behind a job that may never end, any length
/// would count as in time, so none does.
#[inline]
fn window(now: Seconds, shadow: Seconds) -> Seconds {
    if shadow == Seconds::NEVER { Seconds::ZERO } else { shadow - now }
}

impl Policy for Backfilling {
    fn schedule(&mut self, cluster: &mut Cluster<'_>) -> Result<(), Error> {
        if self.at_each_pass.is_some() {
            self.recompute(cluster);
        }
        while let Some(job) = self.head(cluster) {
            let head = job.ticket;
            if cluster.has_room_for(job) {
                self.started(cluster.start(head)?);
            } else if self.backfill_order.is_none() {
                break;
            } else if cluster.uneven_nodes().is_some() {
                return self.backfill_on_nodes(cluster, head);
            } else {
                return self.backfill_around(cluster, head);
            }
        }
        Ok(())
    }

    fn on_submit(&mut self, job: &ActiveJob<'_>) {
        if let Some(queue) = &mut self.queue {
            queue.insert(job, self.queue_order.priority(job));
        }
        if let Some(order) = &self.backfill_order {
            self.candidates.insert(job, order.rank(job));
        }
    }

    fn wants_refreshes(&self) -> bool {
        self.refreshes
    }

    fn on_refresh(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        self.on_withdraw(before);
        self.on_submit(after);
    }

    fn on_correction(&mut self, before: &ActiveJob<'_>, after: &ActiveJob<'_>) {
        if self.backfill_order.is_some() && self.release_time(before) != self.release_time(after) {
            self.releases.remove(before);
            self.releases.insert(after, self.release_time(after));
        }
    }

    fn on_end(&mut self, job: &ActiveJob<'_>) {
        if self.backfill_order.is_some() {
            self.releases.remove(job);
        }
    }

    #[inline]
    fn on_withdraw(&mut self, job: &ActiveJob<'_>) {
        if let Some(queue) = &mut self.queue {
            queue.remove(job);
        }
        if self.backfill_order.is_some() {
            self.candidates.remove(job);
        }
    }

    fn on_outside_start(&mut self, _: &Cluster<'_>, job: &ActiveJob<'_>) {
        self.started(job);
    }

    fn on_resume(&mut self, cluster: &Cluster<'_>, _: &[Usage]) {
        cluster.running().for_each(|job| self.add_running(job));
    }
}
