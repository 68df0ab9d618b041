//! One connection: the part of a line that it has sent, and the replies that it has not read.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::time::{Duration, Instant};

use mio::net::UnixStream;
use runtime_ml::protocol::MAX_LINE_BYTES;

use super::Answerer;

/// The most that is read from one client while others wait. It is more than a socket holds, so all
/// that a client wrote before it left is read in one turn.
const TURN_BYTES: usize = 1 << 20;
/// A client whose replies have filled their room, and that reads none for this long, gets no more.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Client {
    stream: UnixStream,
    user: Option<u32>,
    line: Vec<u8>,
    replies: VecDeque<u8>,
    reading: Reading,
    /// A hook may send its events and never read. They still count.
    takes_replies: bool,
    last_active: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// All that it has written has been read.
    Idle,
    /// Its turn ended first.
    Interrupted,
    /// It must read its replies first.
    Paused,
    Ended,
}

impl Client {
    pub(super) fn new(stream: UnixStream) -> Self {
        #[cfg(target_os = "linux")]
        let user =
            rustix::net::sockopt::socket_peercred(&stream).ok().map(|peer| peer.uid.as_raw());
        #[cfg(not(target_os = "linux"))]
        let user = None;
        Self {
            stream,
            user,
            line: Vec::new(),
            replies: VecDeque::new(),
            reading: Reading::Idle,
            takes_replies: true,
            last_active: Instant::now(),
        }
    }

    pub(super) fn unsent(&self) -> usize {
        self.replies.len()
    }

    pub(super) fn last_active(&self) -> Instant {
        self.last_active
    }

    pub(super) fn has_work(&self) -> bool {
        self.reading == Reading::Interrupted
    }

    /// Whether it must have another turn even if its socket does not change.
    pub(super) fn needs_turn(&self) -> bool {
        matches!(self.reading, Reading::Interrupted | Reading::Paused)
    }

    pub(super) fn is_done(&self) -> bool {
        self.reading == Reading::Ended && self.replies.is_empty()
    }

    /// Answers what it has written, as long as its unread replies take less than `room` bytes.
    pub(super) fn take_turn<A: Answerer>(&mut self, answerer: &mut A, room: usize, now: Instant) {
        self.send(now);
        if self.reading == Reading::Paused && now >= self.last_active + PATIENCE {
            self.give_up_replies();
        }
        let (mut bytes, mut taken) = ([0; 16 << 10], 0);
        while self.reading != Reading::Ended {
            if self.replies.len() >= room {
                return self.reading = Reading::Paused;
            } else if taken >= TURN_BYTES {
                return self.reading = Reading::Interrupted;
            }
            match self.stream.read(&mut bytes) {
                Ok(length @ 1..) => {
                    (taken, self.last_active) = (taken + length, now);
                    self.hear(&bytes[..length], answerer);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    return self.reading = Reading::Idle;
                }
                // A reset comes only after all that was written.
                Ok(0) | Err(_) => {
                    if !self.line.is_empty() {
                        self.answer(answerer);
                    }
                    self.reading = Reading::Ended;
                }
            }
            self.send(now);
        }
    }

    /// Closes the connection. What it has written is answered, and what it writes next fails.
    pub(super) fn dismiss(mut self, answerer: &mut impl Answerer) {
        let _ = self.stream.shutdown(Shutdown::Read);
        self.take_turn(answerer, usize::MAX, Instant::now());
    }

    fn hear(&mut self, bytes: &[u8], answerer: &mut impl Answerer) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            // One byte too many is enough for a line to be refused.
            let room = (MAX_LINE_BYTES + 1).saturating_sub(self.line.len());
            self.line.extend(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") && self.reading != Reading::Ended {
                self.answer(answerer);
            }
        }
    }

    fn answer<A: Answerer>(&mut self, answerer: &mut A) {
        let mut reply = Vec::new();
        answerer.answer(self.user, &std::mem::take(&mut self.line), &mut reply);
        if self.takes_replies {
            self.replies.extend(reply);
        }
        if !A::CONVERSES {
            self.reading = Reading::Ended;
        }
    }

    fn send(&mut self, now: Instant) {
        while !self.replies.is_empty() {
            match self.stream.write(self.replies.as_slices().0) {
                Ok(length @ 1..) => {
                    self.replies.drain(..length);
                    self.last_active = now;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                Ok(0) | Err(_) => self.give_up_replies(),
            }
        }
        self.replies.shrink_to(1 << 10);
    }

    /// If it does read in the end, it finds the end of its replies and not a gap in them.
    pub(super) fn give_up_replies(&mut self) {
        let _ = self.stream.shutdown(Shutdown::Write);
        (self.takes_replies, self.replies) = (false, VecDeque::new());
    }
}
