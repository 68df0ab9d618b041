use predict_core::jobs::{Forecast, Seconds, Submission};

/// Names a job within one simulation. Tickets order as the jobs were submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub(crate) u32);

impl Ticket {
    /// The job's place among the simulation's jobs, which are in submit order.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A waiting or running job, as a policy sees it. Its true runtime is not here.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ActiveJob<'a> {
    /// The name to start it by.
    pub ticket: Ticket,
    /// What the user asked for.
    pub submission: &'a Submission,
    /// Its processors. On nodes, a job that starts may be given more than it asked for.
    pub procs: u32,
    /// When it joined the queue, which its wait counts from.
    pub queued: Seconds,
    /// What the predictor said at submission, or when it was last refreshed.
    pub forecast: Option<Forecast>,
    /// The expected runtime: the forecast's median capped at the limit, and corrected whenever it
    /// is outlived. With no forecast it is the limit.
    pub estimate: Seconds,
    /// The estimate before any correction.
    pub first_estimate: Seconds,
    /// How often the estimate has been corrected.
    pub corrections: u32,
    /// The longest that it is expected to run: the request, or else the forecast's bound, doubled
    /// whenever it is outlived. With neither it is [`Seconds::NEVER`].
    pub limit: Seconds,
    /// When its current segment of running began; `None` while it waits.
    pub started: Option<Seconds>,
    /// How long it ran before it was last preempted.
    pub ran_before: Seconds,
    /// The start that a policy first promised it.
    pub promised: Option<Seconds>,
    /// A small number that no other active job has, for policies to index arrays by.
    pub slot: usize,
    /// The same for jobs that need the same: the processors on a pool, and otherwise the shape.
    pub(crate) kind: u32,
}

impl<'a> ActiveJob<'a> {
    #[inline]
    pub(crate) fn new(
        ticket: Ticket,
        submission: &'a Submission,
        forecast: Option<Forecast>,
    ) -> Self {
        let bound = || forecast.map(|f| whole_seconds(f.upper().unwrap_or(f.median())));
        let limit = submission.limit().or_else(bound).unwrap_or(Seconds::NEVER);
        let estimate = forecast.map_or(limit, |f| whole_seconds(f.median()).min(limit));
        Self {
            ticket,
            submission,
            procs: submission.procs,
            queued: submission.earliest_start(),
            forecast,
            estimate,
            first_estimate: estimate,
            corrections: 0,
            limit,
            started: None,
            ran_before: Seconds::ZERO,
            promised: None,
            slot: 0,
            kind: submission.procs,
        }
    }

    /// When a running job ends by its estimate; [`Seconds::NEVER`] while it waits.
    pub fn expected_end(&self) -> Seconds {
        self.end_after(self.estimate)
    }

    /// When a running job ends by its limit; [`Seconds::NEVER`] while it waits.
    pub fn latest_end(&self) -> Seconds {
        self.end_after(self.limit)
    }

    /// How long it has run in all by `now`.
    pub fn age(&self, now: Seconds) -> Seconds {
        self.ran_before + (now - self.started.unwrap_or(now))
    }

    /// The longest that it is expected to run from its next start.
    #[inline]
    pub(crate) fn time_left(&self) -> Seconds {
        if self.limit == Seconds::NEVER { self.limit } else { self.limit - self.ran_before }
    }

    /// Gives a waiting job a new forecast. Its limit stays.
    pub(crate) fn expect(&mut self, forecast: Forecast) {
        self.forecast = Some(forecast);
        self.estimate = whole_seconds(forecast.median()).min(self.limit);
        self.first_estimate = self.estimate;
    }

    /// Gives a job that has no request the longest limit that it could have asked for.
    pub(crate) fn cap(&mut self, max_time: Seconds) {
        if self.submission.limit().is_none() && max_time != Seconds::NEVER {
            self.limit = max_time.max(Seconds::ONE);
            self.estimate = self.estimate.min(self.limit);
            self.first_estimate = self.estimate;
        }
    }

    /// The same job, referring to another copy of its submission.
    pub(crate) fn rebound<'b>(&self, submission: &'b Submission) -> ActiveJob<'b> {
        ActiveJob {
            ticket: self.ticket,
            submission,
            procs: self.procs,
            queued: self.queued,
            forecast: self.forecast,
            estimate: self.estimate,
            first_estimate: self.first_estimate,
            corrections: self.corrections,
            limit: self.limit,
            started: self.started,
            ran_before: self.ran_before,
            promised: self.promised,
            slot: self.slot,
            kind: self.kind,
        }
    }

    #[inline]
    pub(crate) fn end_after(&self, runtime: Seconds) -> Seconds {
        match self.started {
            Some(started) if runtime != Seconds::NEVER => started + (runtime - self.ran_before),
            _ => Seconds::NEVER,
        }
    }
}

/// Rounded up, and at least a second, so that no job is expected to end as it starts.
#[inline]
pub(crate) fn whole_seconds(seconds: f64) -> Seconds {
    // `ceil` would be a library call on baseline x86-64.
    let whole = seconds as i64;
    Seconds::new(whole.saturating_add(i64::from((whole as f64) < seconds)).max(1))
}

/// When something that starts at `start` ends. A negative start must not make "never" finite.
pub(crate) fn end_of(start: Seconds, length: Seconds) -> Seconds {
    if length == Seconds::NEVER { length } else { start + length }
}
