//! Starting the program that a gate guards, confined as far as the layers go.

use std::os::fd::RawFd;

use anyhow::Result;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::SigSet;
use nix::unistd::Pid;

use super::{MARK, borrows, ruleset};
use crate::launch::{self, Floor, Layers};
use crate::sys::linux::filter::Filter;
use crate::sys::linux::heritage::Heritage;
use crate::sys::linux::listener::Listener;
use crate::sys::linux::spawn::{self, Confinement};
use crate::sys::process::{self, Image};

pub struct Ward {
    pub image: Image,
    pub layers: Layers,
    pub mask: SigSet,
    /// Our descriptors that are the program's, and that the gate must not hold on to.
    pub inherited: Vec<RawFd>,
    /// Set if it takes after a stand-in, and not after this process.
    pub heritage: Option<Heritage>,
}

pub struct Started {
    pub pid: Pid,
    /// Its front's process group is out of reach, so it leads one that stands for that.
    pub is_apart: bool,
    pub listener: Option<Listener>,
    /// That of the filter, if the listener is this gate's own.
    pub password: Option<u64>,
}

impl Ward {
    /// Call this in the gate's process, which adopts whatever the program leaves behind.
    pub fn start(self, floor: Option<&Floor>) -> Result<Started> {
        let ruleset = floor.map(|floor| ruleset::lay(floor, &self.inherited)).transpose()?;
        let keeps_privileges = !self.layers.forbid_privileges();
        let start = || {
            // An emulator of another processor refuses this, and has no gate to need it.
            let adopts = nix::sys::prctl::set_child_subreaper(true);
            self.layers.gate.map_or(Ok(()), |()| adopts)?;
            let (borrowed, password) = borrows().then(Listener::borrow).transpose()?.unzip();
            let filter = self.filter(password);
            let (ruleset, filter) = (ruleset.as_ref(), filter.as_ref());
            let confinement = Confinement { keeps_privileges, ruleset, filter };
            let (pid, own) =
                spawn::spawn(&self.image, &self.mask, self.heritage.as_ref(), confinement)?;
            let password = filter.filter(|_| own.is_some()).map(|filter| filter.password);
            let is_apart = self.heritage.as_ref().is_some_and(|heritage| heritage.is_apart);
            Ok(Started { pid, is_apart, listener: borrowed.or(own), password })
        };
        let started = start().map_err(|cause| launch::cannot_start(&self.image, cause))?;
        process::release(self.inherited);
        Ok(started)
    }

    /// `lenders` is the password of the gate whose listener is borrowed.
    fn filter(&self, lenders: Option<u64>) -> Option<Filter> {
        match (lenders, self.layers.gate) {
            (Some(password), _) => Some(Filter::tally(password)),
            (None, Ok(())) => Some(Filter::gate()),
            _ if self.layers.forbid_privileges() && spawn::can_filter() => Some(Filter::marker()),
            _ => {
                // It fails only where the limit is lower already.
                let _ = setrlimit(Resource::RLIMIT_LOCKS, MARK, MARK);
                None
            }
        }
    }
}
