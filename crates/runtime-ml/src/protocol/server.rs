use jiff::tz::TimeZone;
use predict_core::Unwatched;
use predict_core::jobs::Seconds;

use super::fields::Fields;
use super::reply::Reply;
use super::request::Request;
use crate::Error;
use crate::learned::{Refit, RefitTask};
use crate::live::{Live, Refits};
use crate::memory::FailureCost;

/// The longest line that is answered, without its line feed. Of a longer one, a caller need pass
/// only one byte more.
pub const MAX_LINE_BYTES: usize = 1 << 16;

/// A [`Live`] predictor that is told of events, and asked, in lines of JSON.
#[derive(Clone, Debug)]
pub struct Server {
    live: Live,
    zone: TimeZone,
    refits: Refits,
    failure_cost: FailureCost,
    is_refitting: bool,
    revision: u64,
}

impl Server {
    /// Serves `live`. Submissions get their local time from `zone`.
    pub fn new(live: Live, zone: TimeZone, refits: Refits) -> Self {
        Self {
            live,
            zone,
            refits,
            failure_cost: FailureCost::default(),
            is_refitting: false,
            revision: 0,
        }
    }

    /// Sets what running out of memory costs, for the lines that do not say.
    #[must_use]
    pub fn with_failure_cost(self, failure_cost: FailureCost) -> Self {
        Self { failure_cost, ..self }
    }

    /// The predictor, to save.
    pub fn live(&self) -> &Live {
        &self.live
    }

    /// A number that rises whenever the predictor changes, so a saved one can be told to be stale.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The reply to one line. An event that gives no time happened at `now`, in Unix time. A line
    /// that is refused changes nothing.
    pub fn answer(&mut self, line: &[u8], now: Seconds) -> Reply {
        if line.strip_suffix(b"\n").unwrap_or(line).len() > MAX_LINE_BYTES {
            return Reply::refusal(
                None,
                format_args!("expected a line of at most {MAX_LINE_BYTES} bytes"),
            );
        }
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let fields = match serde_json::from_slice(json) {
            Ok(object) => Fields::new(object),
            Err(error) => return Reply::refusal(None, error),
        };
        let id = fields.name("id").ok().flatten();
        let answer =
            Request::new(&fields, &self.zone, now, self.failure_cost).and_then(|request| {
                let is_news = !request.is_question();
                request.apply(&mut self.live).inspect(|_| self.revision += u64::from(is_news))
            });
        let reply = match answer {
            Ok(answer) => Reply::new(id, answer),
            Err(refusal) => Reply::refusal(id, refusal),
        };
        while self.refits == Refits::AtOnce
            && let Some(task) = self.take_refit_task()
        {
            self.finish_refit(task.run(&mut Unwatched));
        }
        reply
    }

    /// A refit to run on any thread, if one is due and none is under way. Ask after each line, and
    /// give its result to [`finish_refit`](Self::finish_refit).
    pub fn take_refit_task(&mut self) -> Option<RefitTask> {
        if self.is_refitting {
            return None;
        }
        self.live.take_refit_task().inspect(|_| self.is_refitting = true)
    }

    /// Ends the refit that is under way. One that failed leaves the earlier models in use.
    pub fn finish_refit(&mut self, result: Result<Refit, Error>) {
        self.is_refitting = false;
        if let Ok(refit) = result {
            self.live.install(refit);
            self.revision += 1;
        }
    }
}
