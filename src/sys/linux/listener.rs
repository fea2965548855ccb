//! The gate's end of the filter: system calls that wait for an answer.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockType, socketpair};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::filter::{self, Call};

/// As the probe's second argument, these ask for a socket: to borrow the listener through, or as a
/// stand-in's link.
const BORROW: u64 = 1;
const LINK: u64 = 2;
/// Added to the descriptor with which they are answered, so that it is no other answer.
const GIVEN: i64 = 1000;

pub struct Listener {
    descriptor: OwnedFd,
    /// If the listener is borrowed, its notices come through this.
    loan: Option<Loan>,
}

/// One end of the socket between a listener's owner and a borrower.
pub struct Loan(OwnedFd);

/// A system call whose thread is suspended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Notice {
    id: u64,
    pub pid: i32,
    pub call: Call,
    pub arguments: [u64; 6],
    pub pointer_size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The kernel carries the call out.
    Proceed,
    Return(i64),
    Fail(Errno),
}

impl Listener {
    pub(super) fn new(descriptor: OwnedFd) -> Self {
        Self { descriptor, loan: None }
    }

    /// Runs the gate on each caller's processor, and the caller on the gate's. From Linux 6.6.
    pub fn share_processor(&self) {
        const SYNC_WAKE_UP: u64 = 1;
        let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
        // SAFETY: the argument is a number. An older kernel refuses it, and is only slower.
        unsafe { libc::ioctl(self.descriptor.as_raw_fd(), request, SYNC_WAKE_UP) };
    }

    /// The listener of the gate that is around this process, and its filter's password.
    pub fn borrow() -> nix::Result<(Self, u64)> {
        let loan = Loan(ask_for_socket(BORROW)?);
        let (descriptor, password) = loan.receive().ok_or(Errno::EPROTO)?;
        // SAFETY: the lender has just made this descriptor.
        let descriptor = unsafe { OwnedFd::from_raw_fd(descriptor) };
        Ok((Self { descriptor, loan: Some(loan) }, password))
    }

    /// Gives the caller what [`borrow`](Self::borrow) takes, once it has had the answer.
    pub fn lend(&self, notice: &Notice, password: u64) -> nix::Result<(Loan, Answer)> {
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let (ours, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, flags)?;
        let loan = Loan(ours);
        loan.send(&(self.add_descriptor(notice, &self.descriptor)?, password))?;
        Ok((loan, self.give(notice, &theirs)?))
    }

    /// The answer to a probe that asks for a socket.
    pub fn give(&self, notice: &Notice, socket: impl AsFd) -> nix::Result<Answer> {
        Ok(Answer::Return(GIVEN + i64::from(self.add_descriptor(notice, socket)?)))
    }

    /// Returns the number that the caller knows it by.
    fn add_descriptor(&self, notice: &Notice, file: impl AsFd) -> nix::Result<RawFd> {
        let (srcfd, newfd_flags) = (file.as_fd().as_raw_fd() as u32, libc::O_CLOEXEC as u32);
        let mut raw =
            libc::seccomp_notif_addfd { id: notice.id, flags: 0, srcfd, newfd: 0, newfd_flags };
        self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut raw)
    }

    /// Blocks unless the listener is readable. `None` if the caller has gone in the meantime.
    pub fn receive(&self) -> Option<Notice> {
        if let Some(loan) = &self.loan {
            return loan.receive();
        }
        // SAFETY: the structure holds only numbers, and the kernel wants them zero.
        let mut raw: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut raw).ok()?;
        let (call, pointer_size) = filter::identify(raw.data.arch, raw.data.nr.into())?;
        // The kernel ignores the upper half of a 32-bit call's arguments, and so must we.
        let mask = if pointer_size == 4 { u32::MAX.into() } else { u64::MAX };
        let arguments = raw.data.args.map(|argument| argument & mask);
        Some(Notice { id: raw.id, pid: raw.pid.cast_signed(), call, arguments, pointer_size })
    }

    pub fn answer(&self, notice: &Notice, answer: Answer) {
        let (val, error, flags) = match answer {
            Answer::Proceed => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Return(value) => (value, 0, 0),
            Answer::Fail(error) => (0, -(error as i32), 0),
        };
        let mut raw = libc::seccomp_notif_resp { id: notice.id, val, error, flags };
        // It fails only if the caller no longer waits.
        let _ = self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut raw);
    }

    pub fn is_waiting(&self, notice: &Notice) -> bool {
        self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { notice.id }).is_ok()
    }

    fn control<T>(&self, request: libc::Ioctl, argument: &mut T) -> nix::Result<libc::c_int> {
        // SAFETY: each caller passes the type that its request names.
        Errno::result(unsafe { libc::ioctl(self.descriptor.as_raw_fd(), request, argument) })
    }
}

/// The link of a stand-in, from the gate that made this process one.
pub fn ask_for_link() -> nix::Result<OwnedFd> {
    ask_for_socket(LINK)
}

fn ask_for_socket(purpose: u64) -> nix::Result<OwnedFd> {
    // SAFETY: the call takes no pointers.
    let answer = unsafe { libc::syscall(libc::SYS_prctl, filter::PROBE, purpose, 0, 0, 0) };
    let socket = RawFd::try_from(Errno::result(answer)? - GIVEN).ok().filter(|fd| *fd >= 0);
    // SAFETY: the gate has just made this descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(socket.ok_or(Errno::EBUSY)?) })
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.loan.as_ref().map_or(&self.descriptor, |loan| &loan.0).as_fd()
    }
}

impl Notice {
    /// Of a probe.
    pub fn asks_for_loan(&self) -> bool {
        self.arguments[1] == BORROW
    }

    /// Of a probe.
    pub fn asks_for_link(&self) -> bool {
        self.arguments[1] == LINK
    }
}

impl Loan {
    /// Fails if the borrower has gone, or is hundreds of calls behind.
    pub fn pass_on(&self, notice: &Notice) -> bool {
        self.send(notice).is_ok()
    }

    fn send(&self, message: &impl Serialize) -> nix::Result<usize> {
        let mut bytes = [0; 128];
        let bytes = postcard::to_slice(message, &mut bytes).or(Err(Errno::EMSGSIZE))?;
        socket::send(self.0.as_raw_fd(), bytes, MsgFlags::MSG_NOSIGNAL)
    }

    fn receive<T: DeserializeOwned>(&self) -> Option<T> {
        let mut bytes = [0; 128];
        let length = socket::recv(self.0.as_raw_fd(), &mut bytes, MsgFlags::empty()).ok()?;
        postcard::from_bytes(bytes.get(..length)?).ok()
    }
}
