//! Where there are no kernel layers, guardsh becomes the real shell.

use std::process::ExitStatus;

use super::{Absence, Enclosure, Permit, Warden};

const MARK: &str = "GUARDSH_GUARDED";

pub fn enclosure() -> Enclosure {
    if std::env::var_os(MARK).is_some() { Enclosure::Ungated } else { Enclosure::None }
}

pub(super) fn gate(_keeps_privileges: bool) -> Result<(), Absence> {
    Err(Absence::NotBuilt)
}

pub(super) fn floor() -> Result<(), Absence> {
    Err(Absence::NotBuilt)
}

pub(super) fn floor_stops_truncation() -> bool {
    false
}

pub fn peek_at_pipe() -> Vec<u8> {
    Vec::new()
}

pub fn stand_in() -> Option<anyhow::Result<u8>> {
    None
}

pub fn end_as(status: ExitStatus) -> u8 {
    super::status_code(status) as u8
}

pub fn run(permit: Permit<'_>, warden: impl Warden) -> anyhow::Result<ExitStatus> {
    run_and_end(permit, warden)?
}

pub fn run_and_end(mut permit: Permit<'_>, _warden: impl Warden) -> anyhow::Result<!> {
    debug_assert!(permit.floor.is_none() && permit.layers.gate.is_err());
    permit.program.variables.push(format!("{MARK}=1").into());
    Err(permit.program.exec())
}

/// With no gate, there is no process to watch.
pub struct Vigil;

impl Vigil {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self)
    }

    pub fn watch(&mut self, _pid: i32) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn descriptor(&self) -> Option<std::os::fd::BorrowedFd<'_>> {
        None
    }

    pub fn ended(&mut self) -> Vec<i32> {
        Vec::new()
    }
}
