//! Commands that run on another machine or in a container.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Judge;
use super::change::Change;
use super::location::Location;
use super::report::Extra;
use super::step::Step;
use crate::effects::{Action, Site};
use crate::model::{Env, Input, Loss, Place, Word, paths};

/// Where a command on another machine starts, if nothing says.
const REMOTE_FOLDER: &str = "/remote";

impl Judge<'_> {
    pub(super) fn elsewhere(&mut self, step: &mut Step, mut site: Site, actions: Vec<Action>) {
        // The paths of a machine that is reached through another one are not ours.
        if self.overlay.site.is_some() {
            site.mounts.clear();
        }
        let here = step.process.clone();
        let stdin = Input::Data(self.data(&"-".into(), &here, true));
        let there = step.process.to_mut();
        there.cwd = site.folder.clone().unwrap_or(REMOTE_FOLDER.into());
        there.env = Env::default();
        if there.stdin != Input::Caller {
            there.stdin = stdin;
        }
        let outer = (
            self.overlay.site.replace(Rc::new(site)),
            std::mem::replace(&mut self.is_ungated, true),
        );
        actions.into_iter().for_each(|action| self.perform(step, action));
        (self.overlay.site, self.is_ungated) = outer;
        step.process = here;
    }

    /// A mounted path is judged as ours. Of any other, only the name says anything.
    pub(super) fn change_elsewhere(
        &mut self,
        step: &Step,
        word: &Word,
        location: Location,
        change: Change,
    ) {
        let (paths, is_partial): (Vec<PathBuf>, bool) = match location {
            Location::Exact(path) => (vec![path], false),
            Location::Beneath(folder) => (vec![folder], true),
            Location::Among { search, .. } => {
                (search.roots.iter().map(|(_, root)| root.clone()).collect(), true)
            }
            Location::Unknown => (vec!["/<unknown>".into()], true),
            Location::Stream | Location::Socket(_) => return,
        };
        let Some(site) = self.overlay.site.clone() else { return };

        let is_sweep = is_partial && change.is_removal();
        let here = if is_sweep { Change::Delete { recursive: true } } else { change };
        for path in paths.iter().map(|path| paths::normalize(path)) {
            let mounted = self.overlay.local(&path).map(|local| Word::from(&*local));
            let is_taken = |target: &Path| change.is_recursive() && target.starts_with(&path);
            let beneath = site.mounts.iter().filter(|(target, _)| is_taken(target));
            self.overlay.site = None;
            for mut local in mounted.iter().chain(beneath.map(|(_, source)| source)).cloned() {
                local.matched = word.matched.as_ref().map(|_| local.prefix().to_vec().into());
                self.change(step, &local, here);
            }
            self.overlay.site = Some(site.clone());
            if mounted.is_some() || site.disposable {
                continue;
            }
            let whole = if path.ends_with("*") { path.parent().unwrap_or(&path) } else { &path };
            let place = self.policy.place_elsewhere(&path);
            let verb = if change.is_removal() { "delete" } else { "change" };
            if change.is_recursive() && !is_partial && whole.parent().is_none() {
                let detail = format!("It would {verb} everything on {}.", site.name);
                self.note(
                    Some(step),
                    change.effect(None, Place::Everything, Loss::Sweeping),
                    Extra::detail(Some(detail)),
                );
            } else if !matches!(place, Place::Temporary | Place::Sink)
                && (change.destroys() || place != Place::Outside)
            {
                self.hazard(
                    step,
                    "remote-change",
                    format!("It would {verb} {word} on {}.", site.name),
                );
            }
        }
    }
}
