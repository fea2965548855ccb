//! What the front and the gate tell each other. Each also learns here of the other's death.
//!
//! Nothing here allocates or sets `errno`, since the front may be [sharing](crate::sys::linux::split)
//! the gate's memory.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};
use serde::{Deserialize, Serialize};

const LONGEST_LINE: usize = 2000;
/// Room for one message.
pub const BLANK: [u8; LONGEST_LINE + 8] = [0; _];

#[derive(Serialize, Deserialize)]
pub enum Message<'a> {
    /// The process id of a gate that is not the front's child.
    Gate(i32),
    /// The front received a signal.
    Signal {
        signal: i32,
        sender: i32,
    },
    /// A line for the caller's standard error.
    Say(&'a str),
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
    pub fn pair() -> std::io::Result<(Self, Self)> {
        let flags = SocketFlags::CLOEXEC;
        let (a, b) = net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
        Ok((Self(a), Self(b)))
    }

    /// Whether the other side was there to take it.
    pub fn send(&self, message: &Message<'_>) -> bool {
        let send = |bytes: &mut [u8]| net::send(&self.0, bytes, SendFlags::NOSIGNAL).is_ok();
        postcard::to_slice(message, &mut { BLANK }).is_ok_and(send)
    }

    /// As [`send`](Self::send), with as much of the line as fits.
    pub fn say(&self, line: &str) -> bool {
        let (start, _) = line.split_at(line.floor_char_boundary(LONGEST_LINE));
        self.send(&Message::Say(start))
    }

    /// `None` once the other side has gone.
    pub fn receive<'a>(&self, room: &'a mut [u8]) -> Option<Message<'a>> {
        let (length, _) = loop {
            match net::recv(&self.0, &mut *room, RecvFlags::empty()) {
                // It left a message of ours unread, but its own are still there.
                Err(Errno::CONNRESET) => {}
                received => break received.ok()?,
            }
        };
        postcard::from_bytes(room.get(..length)?).ok()
    }

    pub fn has_news(&self) -> bool {
        poll(&mut [PollFd::new(self, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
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
    let mut events = [PollFlags::empty(); N];
    // The first one that is there also fills the places of those that are not.
    let Some(first) = descriptors.into_iter().flatten().next() else { return events };
    let mut watched =
        descriptors.map(|fd| PollFd::from_borrowed_fd(fd.unwrap_or(first), PollFlags::IN));
    // After an interruption nothing has happened, and the caller waits again.
    let _ = poll(&mut watched, None);
    for ((event, watched), fd) in events.iter_mut().zip(watched).zip(descriptors) {
        *event = fd.map_or(PollFlags::empty(), |_| watched.revents());
    }
    events
}
