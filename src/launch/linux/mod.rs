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
mod ward;

use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::process::ExitStatus;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::unistd::Pid;

use super::{Absence, Enclosure, Permit, Scope, Warden};
use crate::sys::linux::filter::{self, Probe};
use crate::sys::linux::split::split;
use crate::sys::linux::{landlock, spawn};
use crate::sys::process;
use front::Front;
pub use front::end_as;
pub use lending::Vigil;
use link::Link;
pub use stand_in::stand_in;
use ward::Ward;

const NO_GATE: &str = "cannot start the gate";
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

/// Runs the program, and returns how it ended.
pub fn run<W: Warden>(permit: Permit<'_>, mut warden: W) -> Result<ExitStatus> {
    let (front, _, be_gate) = prepare(permit, &mut warden)?;
    let mut front = Some(front);
    let gate = process::fork(|| {
        drop(front.take());
        be_gate();
        0
    });
    let gate = gate.context(NO_GATE)?;
    Ok(front.context(NO_GATE)?.mirror(gate).status)
}

/// The same, but quicker, and this process ends as the program does. Returns only if it cannot start.
pub fn run_and_end<W: Warden>(permit: Permit<'_>, mut warden: W) -> Result<!> {
    let (front, link, be_gate) = prepare(permit, &mut warden)?;
    let ends = [front.link().as_fd().as_raw_fd(), link];
    Err(split(ends, |gate| end_as(front.mirror(gate).status), be_gate)).context(NO_GATE)
}

/// This process's part, the gate's end of the link, and the work of the gate's process.
fn prepare<W: Warden>(
    Permit { program, layers, floor }: Permit<'_>,
    warden: &mut W,
) -> Result<(Front, RawFd, impl FnOnce())> {
    let (image, inherited) = (program.image()?, process::inherited_descriptors());
    process::hide_arguments();
    // From here on the front and the gate take signals only when they ask for them.
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
    let (to_gate, to_front) = Link::pair()?;
    let (front, pid) = (Front::new(to_gate, inherited.clone())?, Pid::this());
    let ward = Ward { image, layers, mask, inherited, heritage: None };
    let link = to_front.as_fd().as_raw_fd();
    Ok((front, link, move || gate::serve(warden, pid, to_front, ward.start(floor))))
}
