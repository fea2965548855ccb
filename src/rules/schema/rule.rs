//! `[[rule]]`: a decision about the effects that match.

use serde::{Deserialize, Serialize};

use super::{Examples, List};
use crate::model::{Decision, Loss, Place};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    allow: Option<Box<Matcher>>,
    ask: Option<Box<Matcher>>,
    deny: Option<Box<Matcher>>,
    #[serde(default)]
    pub reason: String,
    pub safer: Option<String>,
    #[serde(default, rename = "final")]
    pub is_final: bool,
    /// The rule holds only in this profile and those that extend it.
    pub profile: Option<String>,
    /// What the rule matches is denied to an agent without this role.
    pub role: Option<String>,
    #[serde(default)]
    pub examples: Examples,
}

/// Every key that is given must match; within a key, any item may.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Matcher {
    pub effect: List<EffectKind>,
    pub tool: List,
    /// Patterns for all the arguments, in order. `**` stands for any number of them.
    pub args: List,
    /// Conditions on the tool's options and operands, all of which must hold.
    pub with: List,
    pub path: List,
    /// Paths that the rule leaves alone.
    pub except: List,
    pub place: List<Place>,
    pub loss: List<Loss>,
    pub host: List,
    pub network: List<Network>,
    pub sends: Option<bool>,
    pub hazard: List,
    pub opaque: List,
    pub tainted: Option<bool>,
    pub nested: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EffectKind {
    Run,
    Read,
    Write,
    Delete,
    Connect,
    Hazard,
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    Loopback,
    /// In `hosts.listed`, or one of the repository's remotes.
    Listed,
    /// The service that a client such as `gh` is made for.
    Service,
    Unlisted,
    Unknown,
}

impl Rule {
    fn clauses(&self) -> impl Iterator<Item = (Decision, &Matcher)> {
        [(Decision::Deny, &self.deny), (Decision::Ask, &self.ask), (Decision::Allow, &self.allow)]
            .into_iter()
            .filter_map(|(decision, matcher)| Some((decision, matcher.as_deref()?)))
    }

    /// The rule's decision, and what it applies to. A checked rule has exactly one.
    pub fn clause(&self) -> Option<(Decision, &Matcher)> {
        self.clauses().next()
    }

    /// Stands in for a compiled rule that cannot be decoded, and denies whatever that might have.
    pub(super) fn damaged() -> Self {
        Self {
            id: "damaged".into(),
            deny: Some(Box::default()),
            reason: "A compiled rule is damaged. Any edit of the file compiles it anew.".into(),
            is_final: true,
            ..Self::default()
        }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let mut clauses = self.clauses();
        match (clauses.next(), clauses.next()) {
            _ if self.id.trim().is_empty() => Err("a rule's id cannot be empty".into()),
            (Some((Decision::Allow, _)), None) if self.is_final => {
                Err("an allow cannot be final".into())
            }
            (Some((_, matcher)), None) => {
                matcher.check().map_err(|cause| format!("`{}`: {cause}", self.id))
            }
            _ => Err(format!("`{}` needs exactly one of `allow`, `ask` and `deny`", self.id)),
        }
    }
}

impl Matcher {
    /// How much the matcher says. Of two rules that decide alike, the one that says more is named.
    pub fn specificity(&self) -> usize {
        let lists = [&self.tool, &self.args, &self.with, &self.path, &self.host, &self.hazard];
        let classes = [self.place.len(), self.loss.len(), self.network.len(), self.opaque.len()];
        lists.map(|list| list.len()).into_iter().chain(classes).filter(|&count| count > 0).count()
    }

    /// The keys that are given and that only some kinds of effect have, with those kinds.
    pub fn narrowing_keys(&self) -> impl Iterator<Item = (&'static str, &'static [EffectKind])> {
        use EffectKind::{Connect, Delete, Hazard, Opaque, Read, Write};
        let keys: [(&str, bool, &[EffectKind]); 7] = [
            ("path", self.path.is_empty(), &[Read, Write, Delete]),
            ("place", self.place.is_empty(), &[Read, Write, Delete]),
            ("loss", self.loss.is_empty(), &[Write, Delete]),
            ("network", self.network.is_empty(), &[Connect]),
            ("sends", self.sends.is_none(), &[Connect]),
            ("hazard", self.hazard.is_empty(), &[Hazard]),
            ("opaque", self.opaque.is_empty(), &[Opaque]),
        ];
        keys.into_iter().filter_map(|(key, is_absent, kinds)| (!is_absent).then_some((key, kinds)))
    }

    fn check(&self) -> Result<(), String> {
        let about_paths = !(self.path.is_empty() && self.place.is_empty() && self.loss.is_empty());
        let about_network = !self.network.is_empty() || self.sends.is_some();
        let subjects =
            [about_paths, about_network, !self.hazard.is_empty(), !self.opaque.is_empty()];
        if *self == Self::default() {
            return Err("it matches everything; name an effect, a tool, a path or a host".into());
        }
        if subjects.into_iter().filter(|&given| given).count() > 1 {
            return Err("no one effect has all of these keys; write a rule for each".into());
        }
        match self.host.iter().find(|host| host.contains(['/', '@', ' '])) {
            Some(host) => Err(format!("`{host}` is not a host name")),
            None => Ok(()),
        }
    }
}
