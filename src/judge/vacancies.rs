//! Names that earlier segments have freed. The overlay still shows what had them, since a removal
//! may fail.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Judge;
use super::step::Step;
use crate::effects::Truth;
use crate::model::{Fate, Segment, SegmentId, paths};

/// The last segment that removed, and that made, each resolved path. Bytes hash faster than paths.
#[derive(Default)]
pub(super) struct Vacancies {
    removed: HashMap<OsString, SegmentId>,
    made: HashMap<OsString, SegmentId>,
}

impl Vacancies {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty()
    }

    pub fn remove(&mut self, step: &Step, path: &Path) {
        self.made.remove(path.as_os_str());
        self.removed.insert(path.into(), step.id);
    }

    pub fn make(&mut self, step: &mut Step, path: &Path) {
        step.is_remembered |= !self.is_empty();
        self.made.insert(path.into(), step.id);
    }

    pub fn was_made_by(&self, step: &Step, path: &Path) -> bool {
        self.made.get(path.as_os_str()) == Some(&step.id)
    }
}

impl Judge<'_> {
    /// See [`Scene::is_vacated`](crate::effects::Scene::is_vacated).
    pub(super) fn vacancy(&self, path: &Path, process: &Segment) -> Truth {
        if self.vacancies.is_empty() || self.overlay.site.is_some() {
            return Truth::No;
        }
        let Vacancies { removed, made } = &self.vacancies;
        let path = paths::resolve_parent(&self.overlay, &PathBuf::from_iter(path));
        if self.overlay.met_long_path.get() {
            return Truth::No;
        }
        let removals = path.ancestors().filter_map(|it| Some((removed.get(it.as_os_str())?, it)));
        let Some((removal, top)) = removals.max() else { return Truth::No };
        let mut gone = path.ancestors().take_while(|it| paths::is_within(it, top));
        let remade = |path: &Path| made.get(path.as_os_str()).copied().filter(|id| id >= removal);
        let has_run = |id| {
            let mut past = process.past.iter().inspect(|_| self.meter.charge(1));
            past.find(|(other, _)| *other <= id)
                .is_some_and(|(other, fate)| other == id && fate != Fate::Failed)
        };
        if remade(&path).is_some_and(has_run) {
            Truth::No
        } else if self.files_may_have_appeared || gone.any(|it| remade(it).is_some()) {
            Truth::Maybe
        } else {
            Truth::Yes
        }
    }
}
