//! Sharing the one listener that the kernel allows.
//!
//! The gate around a whole agent hears every call. It passes those of a command on to that
//! command's own gate, which answers the kernel directly.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

use crate::sys::lineage::{self, Process};
use crate::sys::linux::listener::{Answer, Listener, Loan, Notice};
use crate::sys::linux::memory;
use crate::sys::process;

/// A borrower's unanswered notices are sorted out whenever there are this many more.
const SWEEP_EVERY: usize = 64;
const REMEMBERED_CALLERS: usize = 64;

/// Says when processes have ended.
pub struct Vigil {
    epoll: Epoll,
    watched: Vec<(i32, OwnedFd)>,
}

impl Vigil {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self { epoll: Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?, watched: Vec::new() })
    }

    pub fn watch(&mut self, pid: i32) -> std::io::Result<()> {
        let process = memory::open_process(pid)?;
        self.epoll.add(&process, EpollEvent::new(EpollFlags::EPOLLIN, pid as u64))?;
        self.watched.push((pid, process));
        Ok(())
    }

    /// Readable while [`ended`](Self::ended) has something to say.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.epoll.0.as_fd())
    }

    pub fn ended(&mut self) -> Vec<i32> {
        let mut events = [EpollEvent::empty(); 16];
        let count = self.epoll.wait(&mut events, EpollTimeout::ZERO).unwrap_or(0);
        let ended = Vec::from_iter(events.iter().take(count).map(|event| event.data() as i32));
        for (_, process) in self.watched.extract_if(.., |(pid, _)| ended.contains(pid)) {
            // A fork of ours may hold a copy, which would keep it in the set.
            let _ = self.epoll.delete(process);
        }
        ended
    }
}

pub struct Lender {
    password: u64,
    /// How many seccomp filters a borrower has. Its command has one more.
    filters: Option<u32>,
    borrowers: Vec<Borrower>,
    pub vigil: Vigil,
}

struct Borrower {
    pid: i32,
    loan: Loan,
    /// What it has been sent and may not have answered.
    sent: Vec<Notice>,
    /// Its command's latest callers. They and their children need no search.
    callers: VecDeque<Process>,
}

impl Lender {
    pub fn new(password: u64) -> Option<Self> {
        let filters = process::count_filters("self").map(|ours| ours + 1);
        Some(Self { password, filters, borrowers: Vec::new(), vigil: Vigil::new().ok()? })
    }

    pub fn lend(&mut self, listener: &Listener, notice: &Notice) -> Answer {
        let watched = self.vigil.watch(notice.pid).or(Err(Errno::EMFILE));
        match watched.and_then(|()| listener.lend(notice, self.password)) {
            Ok((loan, answer)) => {
                self.borrowers.push(Borrower {
                    pid: notice.pid,
                    loan,
                    sent: Vec::new(),
                    callers: VecDeque::new(),
                });
                answer
            }
            Err(error) => Answer::Fail(error),
        }
    }

    /// Returns whether the call is a borrower's to answer. What a borrower starts for itself, such
    /// as git, is not: it waits for that.
    pub fn pass_on(&mut self, listener: &Listener, notice: &Notice) -> bool {
        let Some(borrower) = self.borrower_above(notice.pid) else { return false };
        if borrower.sent.len() % SWEEP_EVERY == SWEEP_EVERY - 1 {
            borrower.sent.retain(|earlier| listener.is_waiting(earlier));
        }
        borrower.sent.push(*notice);
        borrower.loan.pass_on(notice)
    }

    fn borrower_above(&mut self, pid: i32) -> Option<&mut Borrower> {
        let caller = (!self.borrowers.is_empty()).then(|| Process::of(pid))??;
        let knows = |process: &Process| {
            self.borrowers.iter().position(|it| it.callers.iter().any(|known| known.is(process)))
        };
        if let Some(at) = knows(&caller) {
            return self.borrowers.get_mut(at);
        }
        let by_ancestry = || {
            let position = |pid| self.borrowers.iter().position(|borrower| borrower.pid == pid);
            let is_commands = process::count_filters(pid) != self.filters;
            is_commands.then(|| lineage::lineage(pid).find_map(|above| position(above.parent)))?
        };
        let at = Process::of(caller.parent).as_ref().and_then(knows).or_else(by_ancestry)?;
        let borrower = self.borrowers.get_mut(at)?;
        borrower.callers.push_front(caller);
        borrower.callers.truncate(REMEMBERED_CALLERS);
        Some(borrower)
    }

    /// Whatever a borrower that has ended left waiting is refused.
    pub fn collect(&mut self, listener: Option<&Listener>) {
        let ended = self.vigil.ended();
        for borrower in self.borrowers.extract_if(.., |borrower| ended.contains(&borrower.pid)) {
            for (notice, listener) in borrower.sent.iter().zip(listener.iter().cycle()) {
                listener.answer(notice, Answer::Fail(Errno::EPERM));
            }
        }
    }
}
