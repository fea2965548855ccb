//! What the front and the gate tell each other. Each also learns here of the other's death.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockType};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// The process id of a gate that is not the front's child.
    Gate(i32),
    /// The front received a signal.
    Signal {
        signal: i32,
        sender: i32,
    },
    /// A line for the caller's standard error.
    Say(String),
    /// The shell could not be started.
    Failed(String),
    Stopped(i32),
    Continued,
    /// `status` is as `wait` gives it. If the gate `lingers`, background jobs still need it.
    Ended {
        status: i32,
        lingers: bool,
    },
}

pub struct Link(OwnedFd);

impl Link {
    pub fn pair() -> nix::Result<(Self, Self)> {
        let flags = SockFlag::SOCK_CLOEXEC;
        let (a, b) = socket::socketpair(AddressFamily::Unix, SockType::SeqPacket, None, flags)?;
        Ok((Self(a), Self(b)))
    }

    /// Whether the other side was there to take it.
    pub fn send(&self, message: &Message) -> bool {
        let bytes = postcard::to_allocvec(message).unwrap_or_default();
        !bytes.is_empty()
            && socket::send(self.0.as_raw_fd(), &bytes, MsgFlags::MSG_NOSIGNAL).is_ok()
    }

    /// `None` once the other side has gone.
    pub fn receive(&self) -> Option<Message> {
        let receive = |bytes: &mut [u8], flags| loop {
            match socket::recv(self.0.as_raw_fd(), bytes, flags) {
                // It left a message of ours unread, but its own are still there.
                Err(nix::Error::ECONNRESET) => {}
                received => break received.ok(),
            }
        };
        let mut bytes = vec![0; receive(&mut [], MsgFlags::MSG_PEEK | MsgFlags::MSG_TRUNC)?];
        receive(&mut bytes, MsgFlags::empty())?;
        postcard::from_bytes(&bytes).ok()
    }

    pub fn has_news(&self) -> bool {
        poll(&mut [PollFd::new(self.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(1)
    }
}

impl From<OwnedFd> for Link {
    fn from(socket: OwnedFd) -> Self {
        Self(socket)
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Waits for any of the descriptors, and says what happened to each.
pub fn wait<const N: usize>(descriptors: [Option<BorrowedFd<'_>>; N]) -> [PollFlags; N] {
    let watched = descriptors.iter().flatten().map(|fd| PollFd::new(*fd, PollFlags::POLLIN));
    let mut watched: Vec<PollFd<'_>> = watched.collect();
    // After an interruption nothing has happened, and the caller waits again.
    let _ = poll(&mut watched, PollTimeout::NONE);
    let mut events = watched.iter().map(PollFd::revents);
    descriptors.map(|fd| fd.and_then(|_| events.next()?).unwrap_or(PollFlags::empty()))
}
