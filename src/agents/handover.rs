//! What a hook leaves for the shell that runs the command next.
//!
//! The hook has seen the model's own command, and recorded it. The shell sees it again inside the
//! agent's wrapper, and judges all of that, but neither records nor asks a second time.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::audit::{self, Record};
use crate::host::{Folders, Session, disk, short_name};
use crate::model::{Decision, Finding, Verdict, paths};
use crate::sys::files;

const VERSION: u32 = 1;
const FOLDER: &str = "handover";
/// The agent may first ask its user too.
const LIFE: Duration = Duration::from_mins(10);
/// Where no guarded shell follows, a hook clears up now and then. This file says when one last did.
const SWEPT: &str = "swept";

#[derive(Serialize, Deserialize)]
pub struct Handover {
    version: u32,
    pub record: Record,
    command: Fingerprint,
    is_wrapped: bool,
    /// What the operator approved, if anything, and the scripts as they were then.
    approved: Vec<String>,
    scripts: Vec<(PathBuf, Option<String>)>,
}

/// Finds a text inside another however it is quoted there. The text itself may hold secrets.
#[derive(Serialize, Deserialize)]
struct Fingerprint {
    length: usize,
    rolling: u64,
    digest: String,
}

impl Handover {
    pub fn new(record: Record, verdict: &Verdict, command: &[u8], is_wrapped: bool) -> Self {
        let approved: Vec<_> = verdict.objections().map(objection).collect();
        let scripts = verdict.scripts.iter().filter(|_| !approved.is_empty());
        let scripts = scripts.map(|path| (path.clone(), state_of(path))).collect();
        let command = Fingerprint::of(&unquoted(command));
        Self { version: VERSION, record, command, is_wrapped, approved, scripts }
    }

    pub fn leave(&self, session: &Session) -> Result<()> {
        let folder = folder(session)?;
        sweep_if_due(folder.parent().unwrap_or(&folder));
        // A path that is not UTF-8 cannot be written down, and the shell then asks for itself.
        let Ok(text) = serde_json::to_vec(self) else { return Ok(()) };
        let write = || -> io::Result<()> {
            let mut options = OpenOptions::new();
            let options = options.write(true).create_new(true).mode(0o600);
            options.open(folder.join(self.record.reference.as_str()))?.write_all(&text)
        };
        write()
            .or_else(|_| files::create_private_folder(&folder).and_then(|()| write()))
            .with_context(|| session.folders.unwritable())
    }

    /// Takes what was left for the command in `text`. With no hook, this is one system call.
    pub fn take(session: &Session, text: &[u8]) -> Option<Self> {
        let (path, handover) = Self::find(&folder(session).ok()?, text)?;
        // Of two shells, only one can remove the file. The other looks again.
        match fs::remove_file(path) {
            Ok(()) => Some(handover),
            Err(error) if files::is_absent(&error) => Self::take(session, text),
            Err(_) => None,
        }
    }

    pub fn is_waiting(session: &Session, text: &[u8]) -> bool {
        folder(session).is_ok_and(|folder| Self::find(&folder, text).is_some())
    }

    /// For a shell in an agent's own sandbox, which can neither write nor tell which run it is in.
    pub fn is_waiting_in_any_run(folders: &Folders, text: &[u8]) -> bool {
        let runs = folders.state().ok().and_then(|state| fs::read_dir(state.join(FOLDER)).ok());
        runs.into_iter().flatten().flatten().any(|run| Self::find(&run.path(), text).is_some())
    }

    fn find(folder: &Path, text: &[u8]) -> Option<(PathBuf, Self)> {
        let entries = fs::read_dir(folder).ok()?;
        let text = unquoted(text);
        let read = |entry: fs::DirEntry| {
            let bytes = fs::read(entry.path()).ok()?;
            Some((entry.path(), serde_json::from_slice::<Self>(&bytes).ok()?))
        };
        let fits = |(_, one): &(PathBuf, Self)| {
            one.version == VERSION
                && audit::now().duration_since(one.record.time).unsigned_abs() < LIFE + one.waited()
                && (one.is_wrapped || one.command.length == text.len())
                && one.command.is_in(&text)
        };
        // A short command is part of many others, and of the wrapper itself.
        let waiting = entries.flatten().filter_map(read).filter(fits);
        waiting.max_by_key(|(_, one)| (one.command.length, one.record.seq))
    }

    fn waited(&self) -> Duration {
        Duration::from_millis(self.record.wait_ms.unwrap_or_default())
    }

    /// The hook could leave nothing to the gate, and asked. The gate must not ask again.
    pub fn recall_approvals(&self, verdict: &mut Verdict) {
        let deferred = verdict.findings.iter_mut().filter(|finding| finding.deferred);
        for finding in deferred.filter(|finding| self.approved.contains(&objection(finding))) {
            (finding.decision, finding.deferred) = (Decision::Ask, false);
        }
    }

    /// Whether the hook's answer also holds for what the shell has found, in `cwd`.
    pub fn covers(&self, verdict: &Verdict, cwd: &Path) -> bool {
        let is_approved = |finding: &Finding| {
            finding.decision == Decision::Ask && self.approved.contains(&objection(finding))
        };
        let is_same_folder = || self.record.cwd.canonicalize().ok() == cwd.canonicalize().ok();
        verdict.decision() == Decision::Allow
            || verdict.objections().all(is_approved)
                && is_same_folder()
                && self.scripts.iter().all(|(path, state)| state_of(path) == *state)
    }
}

fn objection(finding: &Finding) -> String {
    short_name(&[format!("{:?}", (&finding.tool, &finding.effect)).as_bytes()])
}

/// Changes whenever the file does.
fn state_of(path: &Path) -> Option<String> {
    let contents = files::read_regular(path, crate::model::MAX_TEXT).ok()?;
    let inode = fs::metadata(path).ok()?.ino();
    Some(short_name(&[paths::as_bytes(path), &inode.to_le_bytes(), &contents]))
}

fn folder(session: &Session) -> Result<PathBuf> {
    Ok(session.folders.state()?.join(FOLDER).join(session.id()))
}

fn sweep_if_due(runs: &Path) {
    let swept = runs.join(SWEPT);
    let age = fs::metadata(&swept).and_then(|file| file.modified()).map(|time| time.elapsed());
    if matches!(age, Ok(Ok(age)) if age < LIFE / 10) {
        return;
    }
    let _ = fs::File::create(swept);
    for run in fs::read_dir(runs).into_iter().flatten().flatten() {
        disk::remove_older(&run.path(), LIFE);
        if disk::is_older(&run.path(), LIFE) {
            let _ = fs::remove_dir(run.path());
        }
    }
}

/// Without what quoting adds, or trimming takes away.
fn unquoted(text: &[u8]) -> Vec<u8> {
    text.trim_ascii().iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect()
}

impl Fingerprint {
    const BASE: u64 = 0x0100_0000_01b3;

    fn of(text: &[u8]) -> Self {
        Self { length: text.len(), rolling: Self::roll(text), digest: short_name(&[text]) }
    }

    fn roll(text: &[u8]) -> u64 {
        text.iter().fold(0, |hash, byte| hash.wrapping_mul(Self::BASE).wrapping_add((*byte).into()))
    }

    /// Rabin and Karp's search.
    fn is_in(&self, text: &[u8]) -> bool {
        let Some(first) = text.get(..self.length).filter(|_| self.length > 0) else { return false };
        let weight = Self::BASE.wrapping_pow(self.length as u32);
        let mut hash = Self::roll(first);
        text.windows(self.length).enumerate().any(|(start, window)| {
            let is_it = hash == self.rolling && short_name(&[window]) == self.digest;
            let byte = |at| text.get(at).map_or(0, |byte: &u8| u64::from(*byte));
            hash = (hash.wrapping_mul(Self::BASE).wrapping_add(byte(start + self.length)))
                .wrapping_sub(byte(start).wrapping_mul(weight));
            is_it
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_no_shell_took_is_cleared_away_but_not_by_every_hook() {
        let runs = tempfile::tempdir().unwrap();
        let backdate = |path: &Path| {
            fs::File::create(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        };
        let (old, new) = (runs.path().join("run/old"), runs.path().join("run/new"));
        fs::create_dir(runs.path().join("run")).unwrap();
        fs::write(&new, "").unwrap();
        for (is_due, is_left) in [(false, false), (false, true), (true, false)] {
            backdate(&old);
            if is_due {
                backdate(&runs.path().join(SWEPT));
            }
            sweep_if_due(runs.path());
            assert_eq!((old.exists(), new.exists()), (is_left, true));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_command_is_found_in_its_wrapper_and_nowhere_else(command in "x[ -~]{0,40}y", other in "[a-w ]{0,60}") {
            let print = Fingerprint::of(&unquoted(command.as_bytes()));
            let wrapped = format!("{other}; eval {} < /dev/null", shlex::try_quote(&command).unwrap());
            prop_assert!(print.is_in(&unquoted(wrapped.as_bytes())));
            prop_assert!(!print.is_in(other.as_bytes()));
        }
    }
}
