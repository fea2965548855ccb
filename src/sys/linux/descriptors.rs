//! Handing descriptors to another process, each with the number that it must have there.

use std::io::{IoSlice, IoSliceMut};
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::socket::{self, ControlMessage, ControlMessageOwned, MsgFlags};

/// A descriptor of ours, and its number in the program that we start.
#[derive(Clone, Copy)]
pub struct Bequest {
    pub ours: RawFd,
    pub theirs: RawFd,
}

/// `socket` must keep its messages apart.
pub fn send(socket: BorrowedFd<'_>, descriptors: &[RawFd]) -> nix::Result<()> {
    let send = |number: RawFd, rights: &[ControlMessage<'_>]| {
        let number = number.to_ne_bytes();
        let parts = [IoSlice::new(&number)];
        socket::sendmsg::<()>(socket.as_raw_fd(), &parts, rights, MsgFlags::MSG_NOSIGNAL, None)
    };
    for fd in descriptors {
        send(*fd, &[ControlMessage::ScmRights(&[*fd])])?;
    }
    send(END, &[]).map(drop)
}

const END: RawFd = -1;

/// Each of ours is above all of theirs, so that they can be put in place in any order.
pub fn receive(socket: BorrowedFd<'_>) -> nix::Result<Vec<Bequest>> {
    let mut received = Vec::new();
    while let Some(next) = receive_one(socket)? {
        received.push(next);
    }
    let above = received.iter().fold(libc::STDERR_FILENO, |highest, (_, it)| highest.max(*it));
    let raise = |(file, theirs)| {
        let ours = fcntl(&file, FcntlArg::F_DUPFD_CLOEXEC(above.saturating_add(1)))?;
        Ok(Bequest { ours, theirs })
    };
    received.into_iter().map(raise).collect()
}

fn receive_one(socket: BorrowedFd<'_>) -> nix::Result<Option<(OwnedFd, RawFd)>> {
    let (mut number, mut space) = ([0; size_of::<RawFd>()], nix::cmsg_space!(RawFd));
    let mut parts = [IoSliceMut::new(&mut number)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC;
    let message = socket::recvmsg::<()>(socket.as_raw_fd(), &mut parts, Some(&mut space), flags)?;
    let rights = message.cmsgs()?.next();
    match (RawFd::from_ne_bytes(number), rights) {
        (END, _) => Ok(None),
        (number, Some(ControlMessageOwned::ScmRights(files))) if let [file] = *files => {
            // SAFETY: the kernel has just made the descriptor.
            Ok(Some((unsafe { OwnedFd::from_raw_fd(file) }, number)))
        }
        _ => Err(Errno::EPROTO),
    }
}

/// Leaves the next program these descriptors and no others. Allocates nothing.
pub(super) fn put_in_place(bequests: &[Bequest]) -> nix::Result<()> {
    let flags = libc::CLOSE_RANGE_UNSHARE | libc::CLOSE_RANGE_CLOEXEC;
    // SAFETY: the table of descriptors is now this process's own, and it only goes on to `execve`.
    unsafe {
        Errno::result(libc::syscall(libc::SYS_close_range, 0, u32::MAX, flags))?;
        bequests.iter().try_for_each(|it| Errno::result(libc::dup2(it.ours, it.theirs)).map(drop))
    }
}
