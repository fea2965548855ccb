//! What a change to files would take away, given what earlier segments have done.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::Judge;
use super::overlay::rebase;
use super::step::Step;
use crate::model::{ChangeKind, Fate, Keep, Loss, Past, SegmentId, paths};
use crate::policy::{Item, State};

/// More named files than this in one command are a sweep.
const FEW: usize = 10;
/// The cost of weighing, and arranging to keep, one file.
const STEPS_PER_FILE: usize = 64;
/// How many files a reason names.
const SHOWN: usize = 4;

/// A piece of unique work in harm's way.
pub(super) struct Threatened {
    pub item: Item,
    /// Where it will be by then.
    pub now: PathBuf,
    /// An earlier segment probably put it in safety, but may have failed.
    pub is_probably_safe: bool,
}

#[derive(Default)]
pub(super) struct Threat {
    pub files: Vec<Threatened>,
    /// There is more than could be listed.
    pub is_partial: bool,
}

/// A [`Past`], for looking segments up.
pub(super) struct Certainties(Vec<(SegmentId, Fate)>);

impl Certainties {
    pub fn of(past: &Past) -> Self {
        Self(past.iter().filter(|(_, fate)| *fate != Fate::Failed).collect())
    }

    /// `None` if the segment failed or may not have run; otherwise whether it surely succeeded.
    pub fn get(&self, id: SegmentId) -> Option<bool> {
        let at = self.0.binary_search_by(|(other, _)| id.cmp(other)).ok()?;
        self.0.get(at).map(|(_, fate)| *fate == Fate::Succeeded)
    }
}

impl Judge<'_> {
    /// The unique work that will be at and beneath a resolved path.
    pub(super) fn threat_at(&mut self, step: &Step, path: &Path) -> Threat {
        let mut threat = Threat::default();
        let past = LazyCell::new(|| Certainties::of(&step.process.past));
        // Each file is compared with all that has been moved or done in git.
        let cost = STEPS_PER_FILE + (self.overlay.removals.len() + self.git_events.len()) / 4;
        for region in self.overlay.regions(path) {
            let work = self.policy.unique_work(&region.real);
            threat.is_partial |= work.is_partial;
            for item in work.items {
                self.meter.charge(cost);
                if !self.meter.settle(&mut self.budget) {
                    threat.is_partial = true;
                    break;
                }
                let now = rebase(&item.path, &region.real, &region.now);
                let removals =
                    self.overlay.removals.iter().filter(|(gone, id)| {
                        paths::is_within(&now, gone) && Some(*id) > region.since
                    });
                let removed = removals.filter_map(|(_, id)| past.get(*id)).max();
                if removed != Some(true) {
                    let mut file = Threatened { item, now, is_probably_safe: removed.is_some() };
                    if self.is_unsaved(&mut file, &past) {
                        threat.files.push(file);
                    }
                }
            }
        }
        threat
    }

    /// Classes a threat and arranges for its copies. `whole` is the folder or file that goes, if
    /// it is one; `is_named` says that the command names each file by itself.
    pub(super) fn assess(
        &mut self,
        step: &Step,
        threat: &Threat,
        whole: Option<&Path>,
        is_named: bool,
    ) -> (Loss, Option<String>) {
        if threat.files.is_empty() && !threat.is_partial {
            return (Loss::Nothing, None);
        }
        for Threatened { item, .. } in &threat.files {
            let kept = whole.filter(|whole| item.path.starts_with(whole)).unwrap_or(&item.path);
            self.keep(Keep::Path(kept.to_owned()));
        }
        let is_major =
            |file: &&Threatened| !file.is_probably_safe && !self.policy.is_minor(&file.item);
        let major: Vec<&Item> =
            threat.files.iter().filter(is_major).map(|file| &file.item).collect();
        if let Some(secret) =
            major.iter().find(|item| is_named && self.policy.is_secret_file(&item.path))
        {
            let detail = format!(
                "It would destroy {}, which holds secrets.",
                self.policy.shown(&secret.path)
            );
            self.hazard(step, "secret-change", detail);
        }
        if is_named {
            self.named.extend(major.iter().map(|item| item.path.clone()));
        }
        let is_history = major.iter().any(|item| item.state == State::History);
        let is_few = major.is_empty() || is_named && !is_history && self.named.len() <= FEW;
        match (is_few && !threat.is_partial, major.is_empty()) {
            (true, true) => (Loss::Minor, None),
            (true, false) => (Loss::Named, None),
            _ if is_named && !is_history => (
                Loss::Sweeping,
                Some(format!("It would lose more than {FEW} files with uncommitted work.")),
            ),
            _ => (Loss::Sweeping, Some(self.describe(&major, threat.is_partial))),
        }
    }

    fn describe(&self, items: &[&Item], is_partial: bool) -> String {
        let (history, files): (Vec<&Item>, Vec<&Item>) =
            items.iter().partition(|item| item.state == State::History);
        let mut names: Vec<String> =
            files.iter().take(SHOWN).map(|item| self.policy.shown(&item.path)).collect();
        if files.len() > SHOWN {
            names.push(format!("and {} more", files.len() - SHOWN));
        }
        let is_work = |item: &&Item| {
            matches!(item.state, State::Changed(ChangeKind::Edited { .. } | ChangeKind::Untracked))
        };
        let what = if files.iter().all(is_work) {
            "with uncommitted work"
        } else {
            "that git cannot bring back"
        };
        let count = match (files.len(), is_partial) {
            (count, true) => format!("more than {count} files"),
            (1, _) => "1 file".into(),
            (count, _) => format!("{count} files"),
        };
        let files = (!files.is_empty()).then(|| format!("{count} {what}: {}", names.join(", ")));
        let history =
            history.first().map(|item| format!("the history in {}", self.policy.shown(&item.path)));
        let lost: Vec<String> = history.into_iter().chain(files).collect();
        if lost.is_empty() {
            return "It would lose more files than could be looked at.".into();
        }
        format!("It would lose {}.", lost.join(", and "))
    }
}
