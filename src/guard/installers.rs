//! What a package manager and its helpers may do at the gate without being asked about.

use std::path::PathBuf;

use crate::model::{Effect, Finding, Loss, Place};
use crate::sys::lineage::{self, Process};

/// What a package's own install scripts do to a system.
const MAINTENANCE: &[&str] =
    &["system-change", "access-change", "persistence", "service-disruption", "privilege"];

#[derive(Default)]
pub struct Installers {
    /// Programs that are running, and the places where they and their helpers work.
    running: Vec<(Process, Vec<PathBuf>)>,
    /// The places where the command's own tools work.
    workplaces: Vec<PathBuf>,
}

impl Installers {
    pub fn of_command(workplaces: Vec<PathBuf>) -> Self {
        Self { workplaces, running: Vec::new() }
    }

    /// Process `pid` is starting a program that works in `places`.
    pub fn note(&mut self, pid: i32, places: Vec<PathBuf>) {
        if !places.is_empty() {
            self.running.retain(|(installer, _)| installer.is_running());
            self.running.extend(Process::of(pid).map(|process| (process, places)));
        }
    }

    /// The places of process `pid` and of the installers above it.
    pub fn places_of(&self, pid: i32) -> Vec<PathBuf> {
        let line = Vec::from_iter(lineage::lineage(pid));
        let above = self.running.iter().filter(|(it, _)| line.iter().any(|above| above.is(it)));
        above.flat_map(|(_, places)| places.clone()).collect()
    }

    pub fn excuse(&self, pid: i32, finding: &Finding) -> bool {
        self.is_upkeep(finding) || self.is_installing(pid, finding)
    }

    /// Whether this only tends a hidden folder of a tool that the command runs, as pyenv rewrites its
    /// shims after pip has ended.
    fn is_upkeep(&self, finding: &Finding) -> bool {
        let (Effect::Write { target, loss } | Effect::Delete { target, loss }) = &finding.effect
        else {
            return false;
        };
        let is_within = |place: &PathBuf| {
            place.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
                && target.path.as_ref().is_some_and(|path| path.starts_with(place))
        };
        (finding.rule == "outside-workspace" && *loss != Loss::Sweeping)
            && self.workplaces.iter().any(is_within)
    }

    /// Whether this is the ordinary work of a package manager above process `pid`.
    fn is_installing(&self, pid: i32, finding: &Finding) -> bool {
        let is_its_work = |places: &[PathBuf]| match &finding.effect {
            Effect::Write { target, .. } | Effect::Delete { target, .. } => {
                let is_within = |path: &PathBuf| places.iter().any(|place| path.starts_with(place));
                // The system's own credentials, such as `/etc/shadow`, belong to its packages.
                let is_users = target.place == Place::Credentials
                    && !target.path.iter().all(|path| path.starts_with("/etc"));
                !(is_users || matches!(target.place, Place::Guard | Place::Everything))
                    && target.path.as_ref().is_some_and(is_within)
            }
            Effect::Hazard { name } => {
                MAINTENANCE.contains(&name.as_str()) && places.iter().any(|place| place == "/etc")
            }
            _ => false,
        };
        let is_above = |installer| lineage::lineage(pid).skip(1).any(|above| above.is(installer));
        !finding.is_final
            && self.running.iter().any(|(it, places)| is_its_work(places) && is_above(it))
    }
}
