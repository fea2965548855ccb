//! What has been decided for a command, so that the gate does not ask it again.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::mem::discriminant;
use std::path::Path;

use serde::{Deserialize, Serialize};

use ecow::EcoString;

use crate::model::{Decision, Effect, Finding, Place, Request, Verdict};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cover {
    /// Every effect that was allowed or approved.
    same: HashSet<Effect>,
    /// What the operator approved, and of which tool. These also cover what they turn into.
    approved: Vec<(Effect, Option<EcoString>)>,
    /// The folder and the arguments of each program in a text that the operator approved. What they
    /// would cost may have changed by the time they run, as after a commit earlier in that text.
    programs: HashSet<(OsString, Vec<Vec<u8>>)>,
}

impl Cover {
    /// Adds a verdict whose request may run.
    pub fn add(&mut self, verdict: &Verdict) {
        if verdict.decision() == Decision::Ask {
            let shown = verdict.segments.iter().filter(|segment| !segment.on_disk);
            self.programs.extend(shown.filter_map(|segment| {
                let cwd = fs::canonicalize(segment.cwd.to_path()?).ok()?;
                let argv = segment.argv.iter().map(|word| word.known().map(<[u8]>::to_vec));
                Some((cwd.into(), argv.collect::<Option<_>>()?))
            }));
        }
        for finding in verdict.findings.iter().filter(|finding| !finding.deferred) {
            if self.same.insert(finding.effect.clone()) && finding.decision == Decision::Ask {
                self.approved.push((finding.effect.clone(), finding.tool.clone()));
            }
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.same.extend(other.same);
        self.programs.extend(other.programs);
        self.approved.extend(other.approved);
    }

    pub fn has_program(&self, request: &Request, cwd: &Path) -> bool {
        matches!(request, Request::Program { argv, .. }
            if !self.programs.is_empty() && self.programs.contains(&(cwd.into(), argv.clone())))
    }

    pub fn has(&self, effect: &Effect) -> bool {
        self.same.contains(effect)
    }

    /// A denial is never covered.
    pub fn covers(&self, finding: &Finding) -> bool {
        finding.decision == Decision::Ask && self.has(&finding.effect) || self.approves(finding)
    }

    /// Whether it is covered by something that the operator said yes to.
    pub fn approves(&self, finding: &Finding) -> bool {
        let is_part = |(whole, tool): &(Effect, Option<EcoString>)| {
            finding.effect == *whole
                || is_part_of(&finding.effect, whole)
                || *tool == finding.tool && is_real_value_of(&finding.effect, whole)
        };
        finding.decision == Decision::Ask && self.approved.iter().any(is_part)
    }
}

/// `find data -exec rm {} +` deletes a folder's files one by one. A yes to a folder is not a yes
/// to the credentials or the start-up files in it.
fn is_part_of(part: &Effect, whole: &Effect) -> bool {
    let (Some(inner), Some(outer)) = (part.target(), whole.target()) else { return false };
    let is_within = || Some(inner.path.as_ref()?.starts_with(outer.path.as_ref()?));
    let is_no_worse = discriminant(part) == discriminant(whole)
        || matches!((part, whole), (Effect::Write { .. }, Effect::Delete { .. }));
    is_no_worse && inner.place == outer.place && is_within() == Some(true)
}

/// The operator let a tool loose on something unknown, but only on ordinary files and hosts.
fn is_real_value_of(real: &Effect, unknown: &Effect) -> bool {
    match (real, unknown, real.target().zip(unknown.target())) {
        (_, _, Some((now, before))) => {
            discriminant(real) == discriminant(unknown)
                && before.place == Place::Unknown
                && matches!(now.place, Place::Workspace | Place::Outside)
        }
        (Effect::Connect { sends, .. }, Effect::Connect { host: None, sends: approved }, _) => {
            sends <= approved
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::case::own_finding;
    use crate::model::{Loss, Target};

    fn deletes(tool: &str, path: Option<&str>, place: Place, decision: Decision) -> Finding {
        let target = Target { path: path.map(Into::into), place };
        let effect = Effect::Delete { target, loss: Loss::Sweeping };
        Finding { effect, tool: Some(tool.into()), ..own_finding("", decision, String::new()) }
    }

    fn cover_of(finding: Finding) -> Cover {
        let mut cover = Cover::default();
        cover.add(&Verdict { findings: vec![finding], ..Verdict::default() });
        cover
    }

    #[test]
    fn an_approved_folder_covers_its_ordinary_files_and_nothing_else() {
        let cover = cover_of(deletes("find", Some("/h/a"), Place::Outside, Decision::Ask));
        let covers =
            |path, place, decision| cover.covers(&deletes("rm", Some(path), place, decision));
        assert!(covers("/h/a/b", Place::Outside, Decision::Ask));
        assert!(!covers("/h/ab", Place::Outside, Decision::Ask));
        assert!(!covers("/h/a/.git/hooks", Place::Startup, Decision::Ask));
        assert!(!covers("/h/a", Place::Outside, Decision::Deny));
    }

    #[test]
    fn an_unknown_target_covers_the_real_one_only_if_a_person_approved_it() {
        let unknown = |decision| deletes("rm", None, Place::Unknown, decision);
        let real = |tool, place| deletes(tool, Some("/h/a"), place, Decision::Ask);
        let approved = cover_of(unknown(Decision::Ask));
        assert!(approved.covers(&real("rm", Place::Outside)));
        assert!(!approved.covers(&real("shred", Place::Outside)));
        assert!(!approved.covers(&real("rm", Place::Credentials)));
        assert!(!cover_of(unknown(Decision::Allow)).covers(&real("rm", Place::Outside)));
    }
}
