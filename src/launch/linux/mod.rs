//! The kernel layers. Three processes run a command:
//!
//! - the **front**, which the caller started and waits on, and which mirrors the shell's fate;
//! - its child the **gate**, which adopts every orphan and lives until the last of them ends;
//! - the real **shell**.

mod calls;
mod front;
mod gate;
mod lending;
mod link;
mod ruleset;
mod stand_in;
mod trials;

use std::os::fd::RawFd;
use std::process::ExitStatus;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::unistd::Pid;

use super::{Absence, Enclosure, Layers, Permit, Scope, Warden};
use crate::sys::linux::filter::{self, Filter, Probe};
use crate::sys::linux::heritage::Heritage;
use crate::sys::linux::landlock;
use crate::sys::linux::listener::Listener;
use crate::sys::linux::spawn::{self, Confinement, PendingRuleset};
use crate::sys::process::{self, Image};
use lending::Lender;
pub use lending::Vigil;
use link::{Link, Message};
pub use stand_in::stand_in;

/// Marks a command that has no filter. The kernel ignores the limit on file locks, but it is
/// inherited whatever becomes of the environment, and only an administrator can raise it.
const MARK: u64 = u64::from_be_bytes(*b"\x7fguardsh");

pub fn enclosure() -> Enclosure {
    static FOUND: LazyLock<Enclosure> = LazyLock::new(find_enclosure);
    *FOUND
}

/// Whether the listener is that of the gate around a whole agent.
fn borrows() -> bool {
    enclosure() == Enclosure::Gate(Scope::Agent)
}

fn find_enclosure() -> Enclosure {
    match filter::probe() {
        Probe::Answered(scope) if scope == Scope::Agent as i64 => Enclosure::Gate(Scope::Agent),
        Probe::Answered(_) => Enclosure::Gate(Scope::Command),
        Probe::Marked => Enclosure::Ungated,
        _ if getrlimit(Resource::RLIMIT_LOCKS).is_ok_and(|(_, hard)| hard == MARK) => {
            Enclosure::Ungated
        }
        Probe::Unfiltered => Enclosure::None,
    }
}

pub(super) fn gate(keeps_privileges: bool) -> Result<(), Absence> {
    if borrows() {
        return Ok(());
    }
    spawn::can_listen(keeps_privileges).map_err(|error| match error {
        Errno::EBUSY => Absence::Busy,
        Errno::EINVAL | Errno::ENOSYS => Absence::OldKernel("5.7"),
        other => Absence::Refused(other),
    })?;
    let own_number = std::fs::read_link("/proc/self").ok();
    let has_proc = own_number.is_some_and(|pid| pid.as_os_str() == &*Pid::this().to_string());
    let yama = std::fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    let may_read = match yama.first() {
        Some(b'2') => nix::unistd::geteuid().is_root(),
        scope => scope != Some(&b'3'),
    };
    if has_proc && may_read { Ok(()) } else { Err(Absence::Blind) }
}

pub(super) fn floor() -> Result<(), Absence> {
    match landlock::version() {
        Ok(landlock::VERSION_REFER..) => Ok(()),
        Ok(_) => Err(Absence::OldKernel("5.19")),
        Err(Errno::ENOSYS | Errno::EOPNOTSUPP) => Err(Absence::NoLandlock),
        Err(other) => Err(Absence::Refused(other)),
    }
}

pub(super) fn floor_stops_truncation() -> bool {
    landlock::version().is_ok_and(|version| version >= landlock::VERSION_TRUNCATE)
}

/// What waits on standard input, if that is a pipe, without taking it. Blocks while it is empty.
pub fn peek_at_pipe() -> Vec<u8> {
    crate::sys::linux::peek(std::io::stdin()).unwrap_or_default()
}

/// Runs the program, calls `ended`, and returns the program's exit status or dies of its signal.
pub fn run<W: Warden>(
    Permit { program, layers, floor }: Permit<'_>,
    mut warden: W,
    ended: impl FnOnce(ExitStatus),
) -> Result<u8> {
    let image = program.image()?;
    let inherited = process::inherited_descriptors();
    let (mut draft, ruleset) = floor.map(|_| ruleset::create()).transpose()?.unzip();

    process::hide_arguments();
    // From here on the front and the gate take signals only when they ask for them.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let ward = Ward { image, layers, ruleset, mask, inherited: inherited.clone(), heritage: None };
    let (to_gate, to_front) = Link::pair()?;
    let (mut to_gate, front) = (Some(to_gate), Pid::this());
    let gate = process::fork(|| {
        drop((to_gate.take(), draft.take()));
        ward.start_and_guard(&mut warden, front, to_front);
        0
    });
    let gate = gate.context("cannot start the gate")?;
    // The floor is laid only now, while another core compiles the filter. The gate that starts
    // that is often queued behind us.
    std::thread::yield_now();
    draft.zip(floor).map_or(Ok(()), |(draft, floor)| draft.fill(floor, &inherited))?;
    front::mirror(gate, &to_gate.context("cannot reach the gate")?, inherited, ended)
}

/// A program that a gate is about to start.
struct Ward {
    image: Image,
    layers: Layers,
    ruleset: Option<PendingRuleset>,
    mask: SigSet,
    /// Our descriptors that are the program's, and that the gate must not hold on to.
    inherited: Vec<RawFd>,
    /// Set if it takes after a stand-in, and not after this process.
    heritage: Option<Heritage>,
}

impl Ward {
    /// Returns when the program and all that it started have ended.
    fn start_and_guard<W: Warden>(mut self, warden: &mut W, front: Pid, link: Link) {
        match self.start() {
            Ok((pid, listener, password)) => {
                process::release(self.inherited);
                let lender = password.filter(|_| W::SCOPE == Scope::Agent).and_then(Lender::new);
                gate::serve(warden, front, link, pid, listener, lender);
            }
            Err(cause) => {
                link.send(&Message::Failed(format!(
                    "{:#}",
                    super::cannot_start(&self.image, cause)
                )));
            }
        }
    }

    /// Returns the program's process, the listener for its calls, and the password of a filter
    /// that is this gate's own.
    fn start(&mut self) -> std::io::Result<(Pid, Option<Listener>, Option<u64>)> {
        nix::sys::prctl::set_child_subreaper(true)?;
        let keeps_privileges = !self.layers.forbid_privileges();
        let (borrowed, password) = borrows().then(Listener::borrow).transpose()?.unzip();
        let filter = match (password, self.layers.gate) {
            (Some(password), _) => Some(Filter::tally(password)),
            (None, Ok(())) => Some(Filter::gate()),
            (None, Err(_)) => (!keeps_privileges && spawn::can_filter()).then(Filter::marker),
        };
        if filter.is_none() {
            // It fails only where the limit is lower already.
            let _ = setrlimit(Resource::RLIMIT_LOCKS, MARK, MARK);
        }
        let ruleset = self.ruleset.take();
        let confinement =
            Confinement { keeps_privileges, ruleset: ruleset.as_ref(), filter: filter.as_ref() };
        let (pid, own) =
            spawn::spawn(&self.image, &self.mask, self.heritage.as_ref(), confinement)?;
        let password = filter.filter(|_| borrowed.is_none()).map(|filter| filter.password);
        Ok((pid, borrowed.or(own), password))
    }
}
