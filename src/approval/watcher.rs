//! The answering side, for `guardsh watch`, `approve`, `reject` and `run`.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::prompt::Prompt;
use super::socket::{self, Bound, Channel};
use super::{Answer, Inquiry};
use crate::audit::{Outcome, Reference, Reply};
use crate::sys::{files, terminal};

/// How many requests a watcher remembers having taken. Each is rung again until it ends.
const MAX_TAKEN: usize = 1000;

/// While one exists, asks wait for it. It is readable when a request may have come.
pub struct Watcher {
    state: PathBuf,
    bell: UnixDatagram,
    _bound: Bound,
    taken: VecDeque<Reference>,
}

impl Watcher {
    /// Watches the run with this trace id, or every run.
    pub fn start(state: &Path, trace: Option<&str>) -> io::Result<Self> {
        let path = socket::bell_path(state, trace);
        path.parent().map_or(Ok(()), files::create_private_folder)?;
        let (bell, _bound) = Bound::new(path, UnixDatagram::bind_addr)?;
        bell.set_nonblocking(true)?;
        Ok(Self { state: state.to_owned(), bell, _bound, taken: VecDeque::new() })
    }

    /// The next request that is still open, without waiting for one. Each is returned once. An
    /// error is about one request, and the watcher goes on working.
    pub fn next_request(&mut self) -> io::Result<Option<Pending>> {
        let mut ring = [0; 64];
        while let Ok(length) = self.bell.recv(&mut ring) {
            let text = ring.get(..length).and_then(|text| str::from_utf8(text).ok());
            let reference = text.and_then(|text| text.parse().ok());
            let Some(reference) = reference.filter(|new| !self.taken.contains(new)) else {
                continue;
            };
            self.taken.truncate(MAX_TAKEN);
            self.taken.push_front(reference.clone());
            if let Some(pending) = Pending::open(&self.state, &reference)? {
                return Ok(Some(pending));
            }
        }
        Ok(None)
    }
}

impl AsFd for Watcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

/// A request whose command is waiting. Dropping it answers nothing.
pub struct Pending {
    pub inquiry: Box<Inquiry>,
    channel: Channel,
}

/// How a request ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closing {
    pub outcome: Outcome,
    pub approver: Option<String>,
    pub detail: Option<String>,
    /// The answer that decided was this peer's.
    pub is_yours: bool,
}

impl Pending {
    /// `None` if no such request is open.
    pub fn open(state: &Path, reference: &Reference) -> io::Result<Option<Self>> {
        let path = socket::request_path(state, reference);
        let mut channel = match socket::at(&path, UnixStream::connect_addr) {
            Ok(stream) => Channel::new(stream)?,
            Err(e) if files::is_absent(&e) || e.kind() == ErrorKind::ConnectionRefused => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        match channel.receive() {
            Ok(inquiry) => Ok(Some(Self { inquiry, channel })),
            Err(error) if error.kind() == ErrorKind::ConnectionReset || !path.exists() => Ok(None),
            Err(_) => Err(io::Error::other(format!(
                "the request {reference} does not take answers from here: it is stopped, or this \
                 process is beneath a guard or outside its PID namespace"
            ))),
        }
    }

    pub fn answer(mut self, answer: &Answer) -> Closing {
        // If it has ended already, it has said how.
        let _ = self.channel.send(answer);
        self.closing()
    }

    /// Asks on a terminal, in whichever mode it is, until there is an answer or the request ends.
    /// Nobody else may read the terminal meanwhile. Its mode is put back afterwards.
    pub fn prompt(mut self, terminal: BorrowedFd<'_>, approver: &str) -> io::Result<Closing> {
        let mut prompt = Prompt::open(terminal, &self.inquiry, approver.to_owned())?;
        let closing = loop {
            let sources = Vec::from_iter([self.channel.as_fd()].into_iter().chain(prompt.source()));
            match terminal::wait_readable(&sources, Duration::MAX).as_slice() {
                [true, ..] => break self.closing(),
                [_, true] => break self.answer(&prompt.answer()),
                _ => {}
            }
        };
        prompt.conclude(&closing);
        Ok(closing)
    }

    fn closing(&mut self) -> Closing {
        let gone = |_| Closing::of(&super::unanswered(Outcome::Unanswered), false);
        self.channel.receive().unwrap_or_else(gone)
    }
}

impl Closing {
    pub(super) fn of(reply: &Reply, is_yours: bool) -> Self {
        let Reply { outcome, approver, detail, .. } = reply.clone();
        Self { outcome, approver, detail, is_yours }
    }

    /// One sentence for the operator. It is not yet safe for a terminal.
    pub fn sentence(&self, reference: &Reference) -> String {
        let detail = self.detail.as_deref().unwrap_or_default();
        let by = self.approver.as_ref().filter(|_| !self.is_yours);
        let by = by.map_or_default(|approver| format!(" by {approver}"));
        let late = format!("`guardsh approve {reference}` lets its next try through.");
        match self.outcome {
            Outcome::Approved | Outcome::Allowed => format!("Approved{by} {detail}."),
            Outcome::Rejected | Outcome::Denied => format!("Refused{by}."),
            Outcome::TimedOut => format!("No answer in time. {late}"),
            Outcome::Unanswered | Outcome::Unattended => format!("The agent gave up. {late}"),
            Outcome::Failed => format!("Refused: {detail}."),
        }
    }
}
