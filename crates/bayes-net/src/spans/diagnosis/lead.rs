//! The evidence against one service, and what it weighs.

use super::blame::Account;
use super::counts::{Counted, Counts};
use super::periods::Periods;
use super::suspect::{BEYOND_DRIFT, Cause, ExtraCalls, Queueing, Rise, Slowdown, Suspect};
use crate::math::ln;
use crate::spans::TraceModel;

/// What a second that delays no response weighs in the ranking, beside one that does.
const HIDDEN_WEIGHT: f64 = 0.05;
/// A count that rose from nothing weighs as if by this ratio.
const LARGEST_RATIO: f64 = 20.0;
/// Counts are compared besides the times, so they get only this share of the false alarms.
const COUNTS_SHARE: f64 = 0.1;
/// Among fewer served calls than this, one user's odd requests can look like extra calls.
const FEWEST_SERVED: f64 = 50.0;

pub(super) struct Lead<'a> {
    service: &'a str,
    account: &'a Account<'a>,
    own: Option<Slowdown>,
    network: Option<Slowdown>,
    queueing: Option<Queueing>,
    counts: Counts<'a>,
    /// The comparisons of times that show it.
    evidence: Vec<Slowdown>,
}

/// What the counted causes have in common.
#[derive(Clone, Copy)]
struct Sign<'a> {
    cause: Cause,
    rise: Rise,
    operation: &'a str,
    traces: &'a [String],
    /// The seconds lost by a request that reaches the service.
    seconds: f64,
}

impl<'a> Sign<'a> {
    fn new<T>(cause: Cause, counted: &'a Counted<'_, T>, rise: Rise) -> Self {
        let Counted { operation, traces, seconds, reach, .. } = counted;
        Self { cause, rise, operation, traces, seconds: seconds / reach }
    }
}

impl<'a> Lead<'a> {
    pub(super) fn new(
        service: &'a str,
        account: &'a Account<'a>,
        periods: &Periods<'_>,
        queueing: Option<(Queueing, f64)>,
        counts: Counts<'a>,
    ) -> Self {
        let (own, network) = (periods.compare(&account.own), periods.compare(&account.network));
        let both = own
            .and(network)
            .and_then(|_| periods.compare(&[&account.own[..], &account.network].concat()));
        let times = [own, network, both].into_iter().flatten().filter(Slowdown::is_suspicious);
        let wait = queueing.map(|(queueing, p_value)| Slowdown { p_value, ..queueing.wait });
        let queueing = queueing.map(|it| it.0);
        Self {
            service,
            account,
            own,
            network,
            queueing,
            counts,
            evidence: times.chain(wait).collect(),
        }
    }

    fn signs(&self) -> impl Iterator<Item = Sign<'_>> {
        let Counts { stalls, errors, retries, more_calls } = &self.counts;
        let calls = [(Cause::Retries, retries), (Cause::MoreCalls, more_calls)].into_iter();
        let calls = calls
            .filter_map(|(cause, it)| it.as_ref().map(|it| Sign::new(cause, it, it.figures.calls)));
        let stalls = stalls.iter().map(|it| Sign::new(Cause::Stalls, it, it.figures.share));
        calls
            .chain(stalls)
            .chain(errors.iter().map(|errors| Sign::new(Cause::Errors, errors, errors.figures)))
    }

    pub(super) fn has_evidence(&self) -> bool {
        !self.evidence.is_empty() || self.signs().next().is_some()
    }

    pub(super) fn explains_queue_at(&self, service: &str) -> bool {
        self.service == service && self.queueing.is_some()
    }

    /// Whether it alone shows that the periods differ. Counts do not drift as times do.
    pub(super) fn is_change(&self, strict: f64, responses_are_slower: bool) -> bool {
        let stands_out = |change: &Slowdown| {
            // Waits triple by chance, so for a queue the ratio is not enough.
            let wait = self.queueing.map(|it| it.wait).filter(|it| it.incident == change.incident);
            let is_large =
                change.ratio() >= BEYOND_DRIFT && wait.is_none_or(|it| it.p_value <= strict);
            change.p_value <= strict && (responses_are_slower || is_large)
        };
        let is_few = self.counts.more_calls.as_ref().is_some_and(|it| it.calls < FEWEST_SERVED);
        let is_counted = |sign: Sign<'_>| {
            sign.rise.p_value <= COUNTS_SHARE * strict
                && (responses_are_slower || sign.cause != Cause::MoreCalls || !is_few)
        };
        self.evidence.iter().any(stands_out) || self.signs().any(is_counted)
    }

    /// The operations whose time it answers for.
    pub(super) fn operations(&self) -> impl Iterator<Item = usize> {
        let queue = self.account.queue.iter().filter(|_| self.queueing.is_some());
        self.account.own.iter().chain(&self.account.network).chain(queue).copied()
    }

    /// What its retries and extra calls add to the mean response time.
    pub(super) fn time_in_extra_calls(&self) -> f64 {
        let extra = self.counts.retries.iter().chain(&self.counts.more_calls);
        extra.fold(0.0, |sum, calls| sum + calls.seconds)
    }

    /// Its weight in the ranking, and the suspect. Its slower operations explain `explained`.
    pub(super) fn judge(
        &self,
        periods: &Periods<'_>,
        incident: &TraceModel,
        explained: f64,
        slowdown: f64,
        strict: f64,
    ) -> (f64, Suspect) {
        let certainty = |p_value: f64| (ln(p_value) / ln(strict)).min(1.0);
        let weigh_time = |change: &Slowdown| {
            let reach = change.requests as f64 / incident.census().requests as f64;
            let time = explained.max(HIDDEN_WEIGHT * (change.incident - change.normal) * reach);
            time / reach * ln(change.ratio())
        };
        let weigh_sign = |Sign { rise, seconds, .. }: &Sign<'_>| {
            certainty(rise.p_value) * seconds * ln((rise.incident / rise.normal).min(LARGEST_RATIO))
        };
        let time_p_value = self.evidence.iter().map(|change| change.p_value).fold(1.0, f64::min);
        let by_time =
            certainty(time_p_value) * self.evidence.iter().map(weigh_time).fold(0.0, f64::max);
        let by_counts = self.signs().map(|sign| weigh_sign(&sign)).fold(0.0, f64::max);
        let p_value = self.signs().map(|sign| sign.rise.p_value).fold(time_p_value, f64::min);

        let (cause, operation, traces) = match self.chief_sign(weigh_sign) {
            Some(sign) if by_counts >= by_time => {
                let failing = self.counts.errors.as_ref().filter(|_| sign.cause == Cause::Retries);
                (
                    sign.cause,
                    failing.map_or(sign.operation, |it| it.operation),
                    sign.traces.to_vec(),
                )
            }
            _ => self.chief_time(periods),
        };
        let doubt = self.account.doubts.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let lost: f64 = self.operations().map(|at| periods.operations[at].excess()).sum();
        let doubt = doubt.filter(|doubt| cause == Cause::Network && 3.0 * doubt.1 >= lost);
        let explained = explained + self.time_in_extra_calls();
        let extra = |it: &Option<Counted<'_, ExtraCalls>>| it.as_ref().map(|it| it.figures.clone());
        let suspect = Suspect {
            service: self.service.into(),
            cause,
            explained,
            share: if slowdown > 0.0 { (explained / slowdown).min(1.0) } else { 0.0 },
            p_value,
            significant: p_value <= strict,
            operation: operation.into(),
            own: self.own,
            network: self.network,
            queueing: self.queueing,
            stalls: self.counts.stalls.as_ref().map(|stalls| stalls.figures),
            errors: self.counts.errors.as_ref().map(|errors| errors.figures),
            retries: extra(&self.counts.retries),
            more_calls: extra(&self.counts.more_calls),
            ambiguous_with: doubt.map(|doubt| doubt.0.into()),
            traces,
        };
        (by_time.max(by_counts), suspect)
    }

    /// Errors that are retried are reported as retries.
    fn chief_sign(&self, weigh: impl Fn(&Sign<'_>) -> f64) -> Option<Sign<'_>> {
        let signs =
            self.signs().filter(|it| it.cause != Cause::Errors || self.counts.retries.is_none());
        signs.max_by(|a, b| weigh(a).total_cmp(&weigh(b)))
    }

    /// The part that lost most time, its operation that did, and the worst traces.
    fn chief_time<'p>(&self, periods: &Periods<'p>) -> (Cause, &'p str, Vec<String>) {
        let excess = |&at: &usize| periods.operations[at].excess();
        let Account { own, network, queue, .. } = self.account;
        let queue = if self.queueing.is_some() { &queue[..] } else { &[] };
        let parts =
            [(Cause::Slower, &own[..]), (Cause::Network, network), (Cause::Queueing, queue)];
        let total = |part: &(Cause, &[usize])| part.1.iter().map(excess).sum::<f64>();
        let parts = parts.into_iter().filter(|part| !part.1.is_empty());
        let (cause, operations) =
            parts.max_by(|a, b| total(a).total_cmp(&total(b))).unwrap_or((Cause::Slower, &[]));
        let worst = operations.iter().max_by(|a, b| excess(a).total_cmp(&excess(b)));
        (
            cause,
            worst.map_or("", |&at| periods.operations[at].name),
            periods.worst_traces(operations),
        )
    }
}
