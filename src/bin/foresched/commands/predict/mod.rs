mod service;
#[cfg(unix)]
mod signals;
mod warnings;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use anyhow::Result;
use jiff::tz::TimeZone;
use runtime_ml::live::Live;
use runtime_ml::memory::FailureCost;

use self::service::Service;
use crate::context::{Context, note, usage};
use crate::learned_options::{LearnedOptions, failure_cost};
use crate::model_file;

const EXAMPLES: &str = r#"Examples:
  echo '{"event":"submit","id":"7","user":"ada","procs":4,"requested_time":3600}' |
    foresched predict cluster.model
  foresched predict cluster.model --state live.model --socket foresched.sock"#;

/// Forecast runtimes, waits and memory beside a scheduler: JSON lines in, one reply line each
///
/// The events are submit, update, start, finish, cancel and requeue, which it learns from, and
/// forecast, revise and status, which ask. Beside Slurm, use `slurm watch`.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Predict {
    /// A model saved by `train`, which is left as it is [default: start knowing nothing]
    model: Option<PathBuf>,
    /// Save what is learned here, and resume from here in place of MODEL if it exists
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// How often to save the state; it is also saved at end of input and on SIGTERM
    #[arg(long, value_name = "SECONDS", default_value_t = 60, requires = "state")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    checkpoint_every: u32,
    /// Serve clients on this Unix socket, which only its owner can open, and not standard input
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Let this group open the socket too. Its members can teach the predictor anything
    #[arg(long, value_name = "GROUP", requires = "socket")]
    socket_group: Option<String>,
    /// Refit between replies and not on another thread, so that replies can be reproduced
    #[arg(long)]
    sync: bool,
    /// The site's time zone, such as Europe/Oslo [default: the model's, or UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// How many times the memory of a rerun counts as waste; more gives safer asks [default: 3]
    #[arg(long, value_name = "FACTOR", value_parser = failure_cost)]
    failure_cost: Option<FailureCost>,
    #[command(flatten)]
    learned: LearnedOptions,
}

impl Predict {
    pub(crate) fn run(self, context: &mut Context) -> Result<()> {
        if self.state.as_ref().is_some_and(|state| state == "-") {
            return Err(usage(
                "the state must be a file, since standard output carries the replies",
            ));
        }
        let _sole_user = self.state.as_deref().map(model_file::lock).transpose()?;
        let mut live = self.load(context)?;
        live.time_zone = self.timezone.clone().or(live.time_zone);
        let zone =
            live.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get).map_err(usage)?;
        let cost = self.failure_cost.unwrap_or_default();
        let service = Service::new(live, zone, cost, self.state.clone(), self.sync)?;
        // A state that cannot be written should fail now, and not after a day of learning.
        service.checkpoint()?;

        self.checkpoint_at_intervals(&service)?;

        let Some(path) = &self.socket else {
            #[cfg(unix)]
            signals::watch(Arc::clone(&service), None)?;
            let conversation = service.converse(io::stdin().lock(), io::stdout().lock());
            if self.state.is_some() {
                service.finish_refit();
            }
            // A failed save comes first, since a closed pipe is not reported.
            return service.shut_down(|saved| saved.and(conversation.map_err(Into::into)));
        };
        #[cfg(unix)]
        {
            use crate::socket::{Access, Listener, Socket};
            let access = self.socket_group.as_deref().map_or(Access::Owner, Access::Group);
            let socket = Socket::new(Listener::bind(path, access)?)?;
            signals::watch(Arc::clone(&service), Some(socket.stopper()))?;
            note(format_args!("listening on {}", path.display()));
            let served = socket.serve(&mut Arc::clone(&service));
            service.shut_down(|saved| saved.and(served.map_err(Into::into)))
        }
        #[cfg(not(unix))]
        Err(usage(format!("cannot listen on {}: this system has no Unix sockets", path.display())))
    }

    fn load(&self, context: &mut Context) -> Result<Live> {
        if let (Some(model), Some(state)) = (&self.model, &self.state)
            && same_file::is_same_file(model, state).unwrap_or(false)
        {
            return Err(usage(
                "the state would replace the model; give only --state to allow that",
            ));
        }
        let state = self.state.as_ref().filter(|state| state.exists());
        let Some(path) = state.or(self.model.as_ref()) else {
            return Ok(Live::new(self.learned.predictor(context.seed)?));
        };
        if path == "-" {
            return Err(usage(
                "the model cannot come from standard input, which carries the events",
            ));
        }
        let live = model_file::load(context, path)?;
        if self.learned.over(*live.predictor().params())? != *live.predictor().params() {
            let path = path.display();
            return Err(usage(format!(
                "{path} was saved with other options; give them to `train`"
            )));
        }
        if state.is_some() && self.model.is_some() {
            note(format_args!("resuming from {}, so the model is not used", path.display()));
        }
        Ok(live)
    }

    fn checkpoint_at_intervals(&self, service: &Arc<Service>) -> Result<()> {
        let (service, interval) =
            (Arc::clone(service), Duration::from_secs(self.checkpoint_every.into()));
        thread::Builder::new().spawn(move || {
            loop {
                thread::sleep(interval);
                service.checkpoint_or_tell();
            }
        })?;
        Ok(())
    }
}
