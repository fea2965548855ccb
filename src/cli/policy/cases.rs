//! Commands with the verdicts that they must get: the rules' examples, and an operator's cases.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use crate::host::{Session, shown};
use crate::judge::judge;
use crate::model::text::visible;
use crate::model::{Decision, Request, Script, Situation};
use crate::rules::Rules;
use crate::rules::schema::{Examples, Verb};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Its file and line.
    #[serde(skip)]
    origin: String,
    cmd: String,
    expect: Expectation,
    /// A rule that must be behind one of the findings.
    rule: Option<String>,
    profile: Option<String>,
    role: Option<String>,
    #[serde(default)]
    tainted: bool,
    cwd: Option<PathBuf>,
    #[serde(rename = "why")]
    _why: Option<String>,
    #[serde(rename = "kind")]
    _kind: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Expectation {
    Allow,
    Ask,
    Deny,
    /// Ask or deny.
    Stop,
}

/// Reads JSON Lines.
pub fn read(path: &Path) -> Result<Vec<Case>> {
    let file = shown(path);
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {file}"))?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    let parse = |(number, line): (u64, &str)| {
        let origin = format!("{file}:{number}");
        let fault = |error: serde_json::Error| {
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            anyhow!(
                "{origin}: {}; each line holds one case, as a JSON object",
                visible(cause.as_bytes())
            )
        };
        let case = serde_json::from_str(line).map_err(fault)?;
        Ok(Case { origin, ..case })
    };
    let cases: Vec<_> =
        lines.filter(|(_, line)| !line.trim().is_empty()).map(parse).collect::<Result<_>>()?;
    ensure!(!cases.is_empty(), "{file} holds no cases");
    Ok(cases)
}

/// The examples in every file but the built-in ones. A rule's are judged where it holds.
pub fn examples(rules: &Rules) -> Vec<Case> {
    let mut cases = Vec::new();
    for loaded in rules.layers().iter().skip(1) {
        let mut add = |examples: &Examples, line: u32, profile: &Option<String>, tainted| {
            cases.extend(examples.iter().map(|(cmd, &decision)| Case {
                origin: format!("{}:{line}", loaded.file),
                cmd: cmd.clone(),
                expect: decision.into(),
                rule: None,
                profile: profile.clone(),
                role: None,
                tainted,
                cwd: None,
                _why: None,
                _kind: None,
            }));
        };
        for rule in loaded.policy.rules.iter() {
            let tainted = rule.value.clause().is_some_and(|(_, it)| it.tainted == Some(true));
            add(&rule.value.examples, rule.line, &rule.value.profile, tainted);
        }
        for tool in loaded.tools.values() {
            add(&tool.value.examples, tool.line, &None, false);
            for verb in tool.value.verbs.values() {
                if let Verb::Described(verb) = verb {
                    add(&verb.examples, tool.line, &None, false);
                }
            }
        }
    }
    cases
}

impl Case {
    /// What is wrong, if the command does not get its verdict. It is judged, and never run.
    pub fn failure(&self, rules: &Rules, session: &Session, cwd: &Path) -> Option<String> {
        let world = session.machine();
        let cwd = self.cwd.as_ref().map_or(cwd.to_owned(), |own| cwd.join(own));
        let usual = session.situation(&world, &cwd);
        let at = Situation {
            profile: self.profile.clone().or(usual.profile),
            role: self.role.clone().or(usual.role),
            tainted_by: self.tainted.then(|| crate::model::Origin::Web.cause("example.com")),
            ..usual
        };
        // Otherwise a misspelt role would pass every case that expects a refusal.
        if let Err(cause) = rules.profile(at.profile.as_deref(), at.role.as_deref()) {
            return Some(format!("{}: {cause}", self.origin));
        }
        let request = Request::Shell(Script { text: self.cmd.clone().into(), ..Script::default() });
        let verdict = judge(&request, rules, &at, &world);
        let got = verdict.decision();
        let fits =
            self.expect == got.into() || self.expect == Expectation::Stop && got != Decision::Allow;
        let is_met = |rule: &String| verdict.findings.iter().any(|found| found.rule == *rule);
        if fits && self.rule.as_ref().is_none_or(is_met) {
            return None;
        }
        let under = |rule: &str| format!(" [{rule}]");
        let wanted = self.rule.as_deref().map_or_default(under);
        let why = verdict.deciding().and_then(|finding| {
            Some(under(&format!("{}, {}", finding.rule, finding.source.as_ref()?)))
        });
        let (Self { origin, cmd, expect, .. }, why) = (self, why.unwrap_or_default());
        let failure = format!("{origin}: `{cmd}` should get {expect}{wanted}, but gets {got}{why}");
        Some(visible(failure.as_bytes()))
    }
}

impl From<Decision> for Expectation {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Allow => Self::Allow,
            Decision::Ask => Self::Ask,
            Decision::Deny => Self::Deny,
        }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
            Self::Stop => "ask or deny",
        })
    }
}
