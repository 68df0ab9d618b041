//! What `latency diagnose` found, as JSON and as tables.

use std::fmt::{self, Display};

use bayes_net::spans::{
    Cause, ExtraCalls, QueueReason, Queueing, Slowdown, Suspect, TraceModel, Verdict,
};
use serde::{Serialize, Serializer};
use trace_formats::text::printable;

use super::figures::{Figures, time};
use super::traces::Reading;
use crate::table::Table;
use crate::units::{count, or_dash, percent, to_digits};

/// This many suspects are described in words.
pub(super) const MOST_DESCRIBED: usize = 5;

#[derive(Debug, Serialize)]
pub(super) struct DiagnoseResult {
    #[serde(serialize_with = "in_words")]
    pub(super) verdict: Verdict,
    pub(super) normal: Period,
    pub(super) incident: Period,
    /// What the incident's mean response time would lose if nothing were slower or called more.
    pub(super) slowdown: f64,
    pub(super) response_p_value: f64,
    /// The likeliest first.
    pub(super) suspects: Vec<Suspect>,
}

#[derive(Debug, Serialize)]
pub(super) struct Period {
    pub(super) read: Reading,
    /// Of all endpoints together.
    pub(super) response: Figures,
}

impl Period {
    pub(super) fn of(model: &TraceModel) -> Self {
        Self { read: Reading::of(model.census()), response: Figures::of(model.measured(), None) }
    }
}

fn in_words<S: Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(verdict)
}

impl DiagnoseResult {
    pub(super) fn without_suspects(&self) -> &'static str {
        if self.verdict == Verdict::Unexplained {
            "responses are slower, but no operation is. Requests may be arriving in bursts, or running new operations."
        } else {
            "no significant change in any service."
        }
    }

    pub(super) fn periods(&self) -> Table {
        let mut periods = Table::new(1, ["", "requests", "mean", "p50", "p95", "p99"]);
        for (name, Period { read, response: r }) in
            [("normal", &self.normal), ("incident", &self.incident)]
        {
            let times = [r.mean, r.p50, r.p95, r.p99].map(time);
            periods.row([name.into(), count(read.requests)].into_iter().chain(times));
        }
        periods
    }

    pub(super) fn suspects(&self) -> Table {
        let header =
            ["suspect", "cause", "mostly in", "own time", "network time", "explains", "p-value"];
        let mut suspects = Table::new(5, header);
        for suspect in &self.suspects {
            let mark = if suspect.significant { "" } else { "? " };
            suspects.row([
                suspect.service.clone(),
                suspect.cause.to_string(),
                suspect.operation.clone(),
                change(suspect.own),
                change(suspect.network),
                format!("{} ({})", time(suspect.explained), percent(suspect.share)),
                format!("{mark}{}", p_value(suspect.p_value)),
            ]);
        }
        suspects
    }
}

impl Display for DiagnoseResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let periods = self.periods();
        writeln!(f, "{periods}\n")?;
        if self.suspects.is_empty() {
            return writeln!(f, "Verdict: {}", self.without_suspects());
        }
        writeln!(
            f,
            "Slower operations and extra calls add {} to the mean response time.\n",
            time(self.slowdown)
        )?;
        let suspects = self.suspects();
        writeln!(f, "{suspects}\n\nTimes are means over the requests that reach the service.")?;
        if self.suspects.iter().any(|suspect| !suspect.significant) {
            writeln!(f, "? marks a change that chance could give among this many services.")?;
        }
        for suspect in self.suspects.iter().take(MOST_DESCRIBED) {
            writeln!(f, "\n{}\nAt its worst in: {}", describe(suspect), suspect.traces.join(", "))?;
        }
        Ok(())
    }
}

/// What changed at a suspect, in sentences.
pub(super) fn describe(suspect: &Suspect) -> String {
    let from_to = |part: Slowdown| format!("from {} to {}", time(part.normal), time(part.incident));
    let calls = |ExtraCalls { caller, callee, calls, .. }: &ExtraCalls| {
        format!(
            "{caller} calls {callee} {:.2} times for each call it serves, up from {:.2}",
            calls.incident, calls.normal
        )
    };
    let sentences = [
        (suspect.own.filter(|own| suspect.cause == Cause::Slower && own.ratio() > 1.0))
            .map(|own| format!("Its own time rose {}.", from_to(own))),
        (suspect.network.filter(|_| suspect.cause == Cause::Network))
            .map(|network| format!("Network time rose {}.", from_to(network))),
        suspect.queueing.map(|it| {
            format!("The wait for a worker rose {}, as {}.", from_to(it.wait), reason(&it))
        }),
        suspect.stalls.map(|it| {
            let [now, before] = [it.share.incident, it.share.normal].map(percent);
            format!(
                "It stalls for about {} in {now} of requests, up from {before}.",
                time(it.length)
            )
        }),
        suspect.errors.map(|it| {
            format!(
                "It fails in {} of calls, up from {}.",
                percent(it.incident),
                percent(it.normal)
            )
        }),
        suspect.retries.as_ref().map(|retries| format!("With retries, {}.", calls(retries))),
        suspect.more_calls.as_ref().map(|more| format!("Now {}.", calls(more))),
        suspect
            .ambiguous_with
            .as_ref()
            .map(|other| format!("The traces cannot tell this from a fault at {other}.")),
    ];
    let sentences = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    printable(&format!("{}: {sentences}", suspect.service)).into_owned()
}

fn reason(&Queueing { reason, rate, service_time, workers, .. }: &Queueing) -> String {
    match reason {
        QueueReason::Load => {
            let [before, now] = rate.map(|rate| to_digits(rate, 3));
            format!("the load rose from {before} to {now} calls a second")
        }
        QueueReason::ServiceTime => {
            format!(
                "the service time rose from {} to {}",
                time(service_time[0]),
                time(service_time[1])
            )
        }
        _ => {
            let [before, now] = workers.map(|workers| or_dash(workers, count));
            format!("the workers fell from {before} to {now}")
        }
    }
}

fn change(part: Option<Slowdown>) -> String {
    part.map_or("-".into(), |part| format!("{} -> {}", time(part.normal), time(part.incident)))
}

fn p_value(p: f64) -> String {
    if p < 1e-6 { "<1e-6".into() } else { format!("{p:.0e}") }
}
