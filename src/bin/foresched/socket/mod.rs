//! A Unix socket that answers lines, for any number of clients on one thread.
//!
//! Nothing that a client has written is lost. Clients are heard in the order in which they
//! connected, so a hook that opens a connection for each event and waits for no reply keeps its
//! order.

mod client;
mod listener;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token, Waker};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::client::Client;
pub(crate) use self::listener::{Access, Listener};

const LISTENER: Token = Token(0);
const STOP: Token = Token(1);
const MAX_CLIENTS: u64 = 10_000;
/// Descriptors that clients may not take, so that the state can be saved.
const SPARE_FILES: u64 = 64;
/// The bytes of unread replies that are kept for one client, and for all.
const MAX_UNSENT: usize = 4 << 20;
const MAX_UNSENT_IN_ALL: usize = 256 << 20;

/// What answers the lines.
pub(crate) trait Answerer {
    /// Whether a client may send more than one line.
    const CONVERSES: bool;

    /// Appends the reply to a line from the user with this id, where the system tells that.
    fn answer(&mut self, user: Option<u32>, line: &[u8], reply: &mut Vec<u8>);
}

/// Makes [`Socket::serve`] return, from any thread.
#[derive(Clone)]
pub(crate) struct Stopper(Arc<Waker>);

impl Stopper {
    pub(crate) fn stop(&self) {
        // It can only fail if the socket is gone already.
        let _ = self.0.wake();
    }
}

pub(crate) struct Socket {
    listener: Listener,
    poll: Poll,
    stopper: Stopper,
    /// Tokens rise, so these are in the order in which they connected.
    clients: BTreeMap<Token, Client>,
    last_token: Token,
    most_clients: usize,
    /// Whether more clients may be waiting to be let in.
    has_callers: bool,
}

impl Socket {
    pub(crate) fn new(mut listener: Listener) -> io::Result<Self> {
        let poll = Poll::new()?;
        poll.registry().register(&mut listener.socket, LISTENER, Interest::READABLE)?;
        let stopper = Stopper(Arc::new(Waker::new(poll.registry(), STOP)?));
        let (clients, most_clients) = (BTreeMap::new(), most_clients());
        Ok(Self {
            listener,
            poll,
            stopper,
            clients,
            last_token: STOP,
            most_clients,
            has_callers: true,
        })
    }

    pub(crate) fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Answers until it is stopped, and then answers what was written before that.
    pub(crate) fn serve(mut self, answerer: &mut impl Answerer) -> io::Result<()> {
        // With room for every client, none is passed by a later one.
        let mut events = Events::with_capacity(self.most_clients + 2);
        // Those that have work left, or wait for their replies to be read.
        let mut due: Vec<Token> = Vec::new();
        let mut unsent = 0;
        loop {
            let is_busy = self.has_callers || due.iter().any(|due| self.clients[due].has_work());
            let patience = (!due.is_empty()).then_some(Duration::from_secs(1));
            let timeout = if is_busy { Some(Duration::ZERO) } else { patience };
            match self.poll.poll(&mut events, timeout) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                polled => polled?,
            }
            if events.iter().any(|event| event.token() == STOP) {
                self.close(answerer);
                return Ok(());
            }
            self.has_callers |= events.iter().any(|event| event.token() == LISTENER);
            due.extend(events.iter().map(|event| event.token()));
            due.sort_unstable();
            due.dedup();
            let now = Instant::now();
            due.retain(|token| {
                let Some(client) = self.clients.get_mut(token) else { return false };
                unsent -= client.unsent();
                client.take_turn(answerer, MAX_UNSENT, now);
                unsent += client.unsent();
                if client.is_done() {
                    self.clients.remove(token);
                }
                while unsent > MAX_UNSENT_IN_ALL {
                    unsent -= self.give_up_oldest_replies();
                }
                self.clients.get(token).is_some_and(Client::needs_turn)
            });
            // New clients are first read after the next poll. By then it shows all that earlier
            // ones had written when they connected.
            if self.clients.len() >= self.most_clients && self.has_callers {
                unsent -= self.dismiss_idlest(answerer);
                due.retain(|token| self.clients.contains_key(token));
            }
            self.admit();
        }
    }

    fn admit(&mut self) {
        while self.has_callers && self.clients.len() < self.most_clients {
            match self.listener.socket.accept() {
                Ok((mut stream, _)) => {
                    self.last_token.0 += 1;
                    let interest = Interest::READABLE | Interest::WRITABLE;
                    if self.poll.registry().register(&mut stream, self.last_token, interest).is_ok()
                    {
                        self.clients.insert(self.last_token, Client::new(stream));
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.has_callers = false,
                // The system is out of files or memory, which may soon pass.
                Err(_) => return std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// Returns how many bytes they were.
    fn give_up_oldest_replies(&mut self) -> usize {
        let behind = self.clients.values_mut().filter(|client| client.unsent() > 0);
        behind.min_by_key(|client| client.last_active()).map_or(0, |client| {
            let unsent = client.unsent();
            client.give_up_replies();
            unsent
        })
    }

    /// Makes room, and returns the bytes of replies that were given up.
    fn dismiss_idlest(&mut self, answerer: &mut impl Answerer) -> usize {
        let idlest = self.clients.iter().min_by_key(|(_, client)| client.last_active());
        let token = idlest.map(|(&token, _)| token);
        let Some(client) = token.and_then(|token| self.clients.remove(&token)) else { return 0 };
        let unsent = client.unsent();
        client.dismiss(answerer);
        unsent
    }

    fn close(mut self, answerer: &mut impl Answerer) {
        self.listener.unlink();
        self.has_callers = true;
        loop {
            std::mem::take(&mut self.clients)
                .into_values()
                .for_each(|client| client.dismiss(answerer));
            self.admit();
            if self.clients.is_empty() {
                return;
            }
        }
    }
}

/// Raises the limit on open files as far as is needed and allowed.
fn most_clients() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let [current, allowed] = [current, maximum].map(|limit| limit.unwrap_or(u64::MAX));
    let wanted = allowed.min(MAX_CLIENTS + SPARE_FILES);
    let raise = || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok();
    let files = if current >= wanted || raise() { wanted } else { current };
    files.saturating_sub(SPARE_FILES).max(2) as usize
}
