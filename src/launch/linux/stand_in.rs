//! Giving one program a wider floor than the process that starts it.
//!
//! Landlock never loosens, but the gate is not on the floor. So a fork of the gate starts the
//! program, and is its gate. The process that meant to become the program becomes guardsh instead:
//! a **stand-in**, which is that new gate's front. It hands over its descriptors, passes signals
//! on, and stops and ends as the program does.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use nix::sys::signal::SigSet;
use nix::unistd::{AccessFlags, Pid, access};

use super::front::{Ending, Front, end_as};
use super::gate;
use super::link::{self, Link, Message};
use super::ward::Ward;
use crate::launch::{Act, Attempt, Warden, Widening};
use crate::sys::lineage::Process;
use crate::sys::linux::heritage::Heritage;
use crate::sys::linux::listener::{self, Listener, Notice};
use crate::sys::linux::redirect::redirect;
use crate::sys::linux::{descriptors, memory};
use crate::sys::process::{self, Image};

/// The gate can change the path of an `execve` but not its arguments, so the path is the message.
const MARK: &str = "/proc/self/root/.";

/// A program whose stand-in is on its way.
pub(super) struct Awaited {
    stand_in: Process,
    guardsh: PathBuf,
    image: Image,
    heritage: Heritage,
    widening: Widening,
}

impl Awaited {
    /// Turns the caller into a stand-in. If that cannot be done, the notice is still open.
    pub fn summon(
        listener: &Listener,
        notice: &Notice,
        attempt: &Attempt,
        widening: &Widening,
    ) -> Option<Self> {
        let Attempt { pid, act: Act::Start { path, argv, environment, .. } } = attempt else {
            return None;
        };
        // Whoever starts a program must learn from `execve` itself if that fails.
        let guardsh = std::env::current_exe().ok().filter(|own| can_run(own) && can_run(path))?;
        let words = |list: &[Vec<u8>]| Vec::from_iter(list.iter().cloned().map(OsString::from_vec));
        let awaited = Self {
            stand_in: Process::of(*pid)?,
            image: Image::alone(path.as_os_str(), &words(argv), &words(environment)).ok()?,
            heritage: Heritage::of(*pid)?,
            widening: widening.clone(),
            guardsh,
        };
        let marked = [MARK.as_bytes(), awaited.guardsh.as_os_str().as_bytes()].concat();
        redirect(listener, notice, crate::model::paths::from_bytes(&marked)).ok().map(|()| awaited)
    }

    pub fn is_for(&self, pid: i32) -> bool {
        self.stand_in.pid == pid && self.is_alive()
    }

    pub fn is_alive(&self) -> bool {
        self.stand_in.is_running()
    }

    /// Whether this is the call that makes the stand-in.
    pub fn is_arriving(&self, act: &Act) -> bool {
        matches!(act, Act::Start { path, .. } if *path == self.guardsh)
    }

    /// Call this in a fork of the gate. It returns when the program and all that it started have ended.
    pub fn be_gate<W: Warden>(self, warden: &mut W, link: Link) {
        link.send(&Message::Gate(Pid::this().as_raw()));
        let front = Pid::from_raw(self.stand_in.pid);
        let started = self.prepare(warden, &link).and_then(|ward| ward.start(warden.floor()));
        gate::serve(warden, front, link, started);
    }

    fn prepare<W: Warden>(mut self, warden: &mut W, link: &Link) -> Result<Ward> {
        const FAILED: &str = "cannot start a program on a wider floor";
        process::join_stand_in();
        self.heritage.descriptors = descriptors::receive(link.as_fd()).context(FAILED)?;
        let inherited =
            Vec::from_iter(self.heritage.descriptors.iter().map(|bequest| bequest.ours));
        let layers = warden.widen(self.stand_in.pid, self.widening).context(FAILED)?;
        self.heritage.assume().context(FAILED)?;
        let (mask, heritage) = (self.heritage.mask, Some(self.heritage));
        Ok(Ward { image: self.image, layers, mask, inherited, heritage })
    }
}

fn can_run(path: &Path) -> bool {
    let mut magic = [0; 4];
    access(path, AccessFlags::X_OK).is_ok()
        && path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && matches!(&magic, b"\x7fELF" | [b'#', b'!', ..])
}

/// If the gate made this process a stand-in, plays that part and returns the program's status.
pub fn stand_in() -> Option<Result<u8>> {
    process::started_as()?.starts_with(MARK.as_bytes()).then(mirror_program)
}

fn mirror_program() -> Result<u8> {
    const FAILED: &str = "cannot reach the gate";
    SigSet::all().thread_block()?;
    process::join_stand_in();
    process::hide_arguments();
    let inherited = process::inherited_descriptors();
    let link = Link::from(listener::ask_for_link().context(FAILED)?);
    let Some(Message::Gate(gate)) = link.receive(&mut { link::BLANK }) else { bail!(FAILED) };
    descriptors::send(link.as_fd(), &inherited).context(FAILED)?;
    let Ending { status, lingers } = Front::new(link, inherited)?.mirror(Pid::from_raw(gate));
    // Or the outer gate, whose child it is, might take it for a background job.
    if !lingers && let Ok(gate) = memory::open_process(gate) {
        link::wait([Some(gate.as_fd())]);
    }
    Ok(end_as(status))
}
