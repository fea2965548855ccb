//! What the gate asks of whoever judges for it.

use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::process::ExitStatus;

use super::{Floor, Layers, Scope, Want};

/// A system call that waits at the gate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub pid: i32,
    pub act: Act,
}

/// Paths are absolute. Those that lose their name have the links in their parents resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Act {
    Start {
        path: PathBuf,
        argv: Vec<Vec<u8>>,
        environment: Vec<Vec<u8>>,
        cwd: PathBuf,
    },
    Remove(PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    /// `target` is as `kill` takes it, and is never the command's own process group.
    Signal {
        target: i32,
        signal: i32,
    },
}

/// What a program is entitled to, and the floor of the process that starts it lacks.
#[derive(Clone, Debug)]
pub struct Widening {
    pub wants: Vec<Want>,
    /// The operator has said yes to it.
    pub is_approved: bool,
}

/// Lives in the gate's process. A message that it returns is one line for the agent.
pub trait Warden {
    /// An attempt that cannot simply go ahead.
    type Case;

    const SCOPE: Scope;

    /// Notes the process id of the program that was permitted.
    fn started(&mut self, _pid: i32) {}

    /// Whether this process may borrow the listener, to be the gate of a command of its own.
    fn lends_to(&self, _pid: i32) -> bool {
        false
    }

    /// A file to start in place of the one that is attempted, with the same arguments.
    fn substitute(&self, _attempt: &Attempt) -> Option<PathBuf> {
        None
    }

    fn floor(&self) -> Option<&Floor> {
        None
    }

    /// Whether all that this process removes can go unexamined.
    fn removes_freely(&self, _pid: i32) -> bool {
        false
    }

    /// Every other process may be waiting, so this never waits for a person.
    fn examine(&mut self, attempt: &Attempt) -> Option<Self::Case>;

    /// What the program that `examine` has just let through needs a floor of its own for.
    fn take_widening(&mut self) -> Option<Widening> {
        None
    }

    /// Makes this the warden of that program alone, in a fork of the gate. Returns its layers.
    fn widen(&mut self, _stand_in: i32, _widening: Widening) -> Option<Layers> {
        None
    }

    /// Notes that the program starts on the old floor after all.
    fn go_without(&mut self, _widening: Widening) -> Option<String> {
        None
    }

    /// Whether the outcome of one case may settle the other, which then waits for it.
    fn are_alike(one: &Self::Case, other: &Self::Case) -> bool;

    /// Decides a case, in a process of its own. The error is the refusal.
    fn decide(&self, case: &mut Self::Case, caller_waits: &dyn Fn() -> bool) -> Result<(), String>;

    /// Notes that `decide` said yes. The attempt is then examined again.
    fn approved(&mut self, case: Self::Case);

    /// While this is readable, [`read_inbox`](Self::read_inbox) comes before any attempt.
    fn inbox(&self) -> Option<BorrowedFd<'_>>;

    fn read_inbox(&mut self);

    /// The program has ended, though what it started may run on. Its caller does not know yet.
    fn ended(&mut self, status: ExitStatus) -> Option<String>;

    /// The last process has ended.
    fn close(&mut self);
}
