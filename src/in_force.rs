//! Which rules hold for an agent's run: the files on disk, or the candidate that `[rollout]` names.

use std::cell::RefCell;
use std::path::PathBuf;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::audit::Shadow;
use crate::history::{self, compiled};
use crate::host::{Folders, RulesFiles, Session};
use crate::judge::judge;
use crate::model::{Decision, Finding, Request, Situation, Verdict, World, paths};
use crate::rules::{Layer, Rules, RulesError, RulesFile};

/// Fewer bytes than this parse about as fast as another file is read.
const WORTH_COMPILING: usize = 1024;
/// About how much memory the judge needs for each byte of a script.
const HEAP_PER_BYTE: usize = 48;

pub struct InForce {
    /// The rules that decide.
    pub rules: Rules,
    /// What is on disk, without the candidate.
    files: RulesFiles,
    pub trial: Option<Trial>,
    /// The sets of files that had to be parsed, and that the next command should not parse.
    uncompiled: RefCell<Vec<RulesFiles>>,
}

/// A rollout, as it affects one run.
pub struct Trial {
    pub candidate: Candidate,
    /// The files with the candidate among them, unless it cannot be read.
    files: Option<RulesFiles>,
    pub stage: Stage,
}

/// A file that is tried in place of the one that names it.
#[derive(Clone, PartialEq)]
pub struct Candidate {
    pub layer: Layer,
    pub path: PathBuf,
    /// The percentage of runs for which it is enforced.
    pub share: f64,
}

pub enum Stage {
    /// What the candidate would decide is only recorded. A fault in it stops nothing.
    Shadow(Result<Rules>),
    /// The candidate decides, but for the `final` rules of those that it replaces.
    Enforced { replaced: Rules },
}

impl InForce {
    pub fn load(session: &Session) -> Result<Self> {
        let files = session.rules_files()?;
        let uncompiled = RefCell::new(Vec::new());
        let load = |files: &RulesFiles| {
            let layers = layers(files);
            if layers.iter().map(|file| file.bytes.len()).sum::<usize>() < WORTH_COMPILING {
                return Rules::load(&layers);
            }
            let rules = Rules::load_compiled(&layers, |it| compiled::find(&session.folders, it))?;
            uncompiled.borrow_mut().extend((!rules.was_compiled).then(|| files.clone()));
            Ok(rules)
        };
        let rules = load(&files)?;
        let Some(candidate) = Candidate::named_by(&rules, &files) else {
            return Ok(Self { rules, files, trial: None, uncompiled });
        };
        let read = candidate.among(&files);
        let tried_files = read.as_ref().ok().cloned();
        let tried = read.and_then(|files| Ok(load(&files)?));
        let (rules, stage) = if candidate.is_enforced_for(session) {
            (tried?, Stage::Enforced { replaced: rules })
        } else {
            (rules, Stage::Shadow(tried))
        };
        Ok(Self {
            rules,
            files,
            trial: Some(Trial { candidate, files: tried_files, stage }),
            uncompiled,
        })
    }

    /// For a process that outlives a command: whether any of the files has been edited.
    pub fn is_stale(&self, session: &Session) -> Result<bool> {
        let is_stale = |trial: &Trial| trial.candidate.among(&self.files).ok() != trial.files;
        Ok(session.rules_files()? != self.files || self.trial.as_ref().is_some_and(is_stale))
    }

    /// Call this before a record names the version.
    pub fn keep_in_history(&self, session: &Session) -> Result<()> {
        history::keep(&session.folders, &self.rules.version(), self.deciding_files())?;
        for files in self.uncompiled.take() {
            if let Some(bytes) = Rules::compile(&layers(&files)) {
                compiled::store(&session.folders, &version(&files), &bytes);
            }
        }
        Ok(())
    }

    pub fn fault_in_shadow(&self) -> Option<&anyhow::Error> {
        match &self.trial.as_ref()?.stage {
            Stage::Shadow(tried) => tried.as_ref().err(),
            Stage::Enforced { .. } => None,
        }
    }

    /// The files of the rules that decide.
    pub fn deciding_files(&self) -> &RulesFiles {
        match &self.trial {
            Some(Trial { stage: Stage::Enforced { .. }, files: Some(files), .. }) => files,
            _ => &self.files,
        }
    }

    /// The verdict to enforce, and what a candidate in shadow would have said.
    pub fn judge(
        &self,
        request: &Request,
        at: &Situation,
        world: &dyn World,
    ) -> (Verdict, Option<Shadow>) {
        if let Request::Shell(script) = request {
            crate::sys::heap::expect(HEAP_PER_BYTE * script.text.len());
        }
        let Some(trial) = &self.trial else {
            return (judge(request, &self.rules, at, world), None);
        };
        // A link may lead the candidate out of the folder that is guarded anyway.
        let mut at = at.clone();
        at.guard_files.push(paths::resolve(world, &trial.candidate.path));
        let under = |rules| judge(request, rules, &at, world);
        let verdict = under(&self.rules);
        let shadow = match &trial.stage {
            Stage::Enforced { replaced } => {
                return (uphold_finals(verdict, &under(replaced)), None);
            }
            Stage::Shadow(Ok(rules)) => {
                let tried = uphold_finals(under(rules), &verdict);
                let rule = tried.deciding().map(|finding| finding.rule.to_string());
                Shadow { policy: rules.version(), verdict: tried.decision(), rule }
            }
            // Were it enforced, nothing would run.
            Stage::Shadow(Err(_)) => Shadow {
                policy: trial.files.as_ref().map_or("unreadable".into(), version),
                verdict: Decision::Deny,
                rule: Some("configuration".into()),
            },
        };
        (verdict, Some(shadow))
    }
}

impl Candidate {
    /// The candidate of the last file that has a `[rollout]`.
    pub fn named_by(rules: &Rules, files: &RulesFiles) -> Option<Self> {
        let (layer, rollout) = (rules.layers().iter().rev())
            .find_map(|loaded| Some((loaded.layer, &loaded.policy.rollout.as_ref()?.value)))?;
        let (beside, _) = file_of(layer, files)?;
        let path = beside.with_file_name(&rollout.candidate);
        Some(Self { layer, path, share: rollout.enforce_percent })
    }

    pub fn among(&self, files: &RulesFiles) -> Result<RulesFiles> {
        let file = (self.path.clone(), Folders::read_rules_file(&self.path)?);
        Ok(with_file(self.layer, file, files.clone()))
    }

    /// Each run has a fixed place between 0 and 100, so a larger share only adds runs.
    fn is_enforced_for(&self, session: &Session) -> bool {
        let place = || {
            let [a, b, c, d, ..]: [u8; 32] = Sha256::digest(&session.agent().trace).into();
            f64::from(u32::from_be_bytes([a, b, c, d])) / 2f64.powi(32) * 100.0
        };
        self.share > 0.0 && (self.share >= 100.0 || place() < self.share)
    }
}

/// The built-in rules with these files over them.
pub fn load(files: &RulesFiles) -> Result<Rules, RulesError> {
    Rules::load(&layers(files))
}

/// The rules of the system and the operator alone, for what no project or rollout has a say in.
pub fn without_project(folders: &Folders) -> Result<Rules> {
    // No project's file lies in the state folder.
    Ok(load(&folders.rules_files(folders.state()?)?)?)
}

/// The version that these files have, whether or not they are valid.
pub fn version(files: &RulesFiles) -> String {
    crate::rules::version_of(&layers(files))
}

pub fn file_of(layer: Layer, files: &RulesFiles) -> Option<&(PathBuf, Vec<u8>)> {
    match layer {
        Layer::BuiltIn => None,
        Layer::System => files.system.as_ref(),
        Layer::Operator => files.operator.as_ref(),
        Layer::Project => files.project.as_ref(),
    }
}

pub fn with_file(layer: Layer, file: (PathBuf, Vec<u8>), files: RulesFiles) -> RulesFiles {
    match layer {
        Layer::BuiltIn => files,
        Layer::System => RulesFiles { system: Some(file), ..files },
        Layer::Operator => RulesFiles { operator: Some(file), ..files },
        Layer::Project => RulesFiles { project: Some(file), ..files },
    }
}

fn layers(files: &RulesFiles) -> Vec<RulesFile<'_>> {
    let file = |layer| file_of(layer, files).map(|(path, bytes)| RulesFile { layer, path, bytes });
    Layer::FILES.into_iter().filter_map(file).collect()
}

/// Adds the `final` objections of `standing` that a candidate's verdict lacks.
///
/// Verdicts are merged, and not rules, since a candidate could also get around a rule by
/// describing a tool or a place anew.
fn uphold_finals(mut verdict: Verdict, standing: &Verdict) -> Verdict {
    let finals = || standing.objections().filter(|finding| finding.is_final);
    if finals().next().is_none() {
        return verdict;
    }
    let upheld: std::collections::HashSet<_> = (verdict.findings.iter())
        .filter(|finding| finding.is_final)
        .map(|finding| (finding.effect.clone(), finding.decision))
        .collect();
    let mut moved = std::collections::HashMap::new();
    for finding in finals().filter(|it| !upheld.contains(&(it.effect.clone(), it.decision))) {
        let segment = standing.segment_of(finding).map(|segment| {
            *moved.entry(finding.segment).or_insert_with(|| {
                verdict.segments.push(segment.clone());
                verdict.segments.len() - 1
            })
        });
        verdict.findings.push(Finding { segment, ..finding.clone() });
    }
    verdict
}
