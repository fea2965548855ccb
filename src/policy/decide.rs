//! Which rule decides about an effect.

use std::path::Path;

use super::Policy;
use super::patterns::reach;
use super::places::lies_beneath;
use crate::effects::{Args, Truth, address};
use crate::model::{Decision, Effect, Finding, Segment, Source, Word, pattern, text};
use crate::rules::schema::{EffectKind, List, Located, Matcher, Network, Rule};
use crate::rules::{Layer, Loaded, Sway, unversioned};

/// The rule that findings name when no rule matches.
const DEFAULT_RULE: &str = "default";
/// How many characters of a command a reason repeats.
const MAX_SHOWN: usize = 72;

/// An effect, with everything else about it that a rule can match.
pub struct Fact<'a> {
    pub effect: Effect,
    pub segment: Option<&'a Segment>,
    pub tool: Option<&'a str>,
    pub args: Option<&'a Args>,
    /// The other machine on which it happens.
    pub site: Option<&'a str>,
    pub network: Option<Network>,
    /// It takes in what lies beneath its path.
    pub is_recursive: bool,
    pub tainted_by: Option<&'a str>,
    /// A program starts it, and not the agent's own text, so that only the gate sees it.
    pub is_nested: bool,
    /// Says more than the built-in rule's own reason could.
    pub detail: Option<String>,
}

#[derive(Clone, Copy)]
struct Match<'a> {
    decision: Decision,
    is_definite: bool,
    lacks_role: bool,
    loaded: &'a Loaded,
    rule: &'a Located<Rule>,
    matcher: &'a Matcher,
}

impl Policy<'_> {
    /// The last layer that matches decides, and within it the strictest rule.
    pub fn decide(&self, fact: Fact) -> Finding {
        let mut winner: Option<Match> = None;
        let mut is_final = false;
        // A final rule that only may match still keeps its question from being relaxed.
        let mut is_locked = false;
        for loaded in self.rules.layers() {
            let candidates = loaded.policy.rules.candidates(kind_of(&fact.effect), fact.tool);
            let matches = candidates.filter_map(|rule| self.test(loaded, rule, &fact));
            let was_locked = is_locked;
            let best = (matches.inspect(|it| {
                is_locked |= it.rule.value.is_final;
                is_final |= it.rule.value.is_final && it.is_definite;
            }))
            .max_by_key(|it| {
                let rule = &it.rule.value;
                (
                    it.decision,
                    it.is_definite,
                    rule.is_final,
                    it.matcher.specificity(),
                    std::cmp::Reverse(&rule.id),
                )
            });
            if let Some(best) = best {
                let may_relax = best.is_definite && !was_locked && loaded.layer != Layer::Project;
                if may_relax || winner.is_none_or(|winner| best.decision > winner.decision) {
                    winner = Some(best);
                }
            }
        }
        let rule = winner.map(|winner| &winner.rule.value);
        Finding {
            tool: fact.tool.map(Into::into),
            segment: None,
            decision: winner.map_or(Decision::Allow, |winner| winner.decision),
            rule: rule.map_or(DEFAULT_RULE, |rule| &rule.id).into(),
            source: winner
                .map(|winner| Source { file: winner.loaded.file.clone(), line: winner.rule.line }),
            reason: winner.map_or_default(|winner| self.reason(&winner, &fact)),
            safer: rule.and_then(|rule| rule.safer.clone()),
            is_final,
            deferred: false,
            effect: fact.effect,
        }
    }

    fn test<'r>(
        &self,
        loaded: &'r Loaded,
        rule: &'r Located<Rule>,
        fact: &Fact,
    ) -> Option<Match<'r>> {
        let (written, matcher) = rule.value.clause()?;
        let applies =
            || rule.value.profile.as_deref().is_none_or(|name| self.profile.names.contains(&name));
        if !matches_classes(matcher, fact) || !applies() {
            return None;
        }
        let lacks_role =
            rule.value.role.as_deref().is_some_and(|role| !self.profile.has_role(role));
        let written = if lacks_role { Decision::Deny } else { written };
        let truth = self.matches_patterns(loaded.layer, written, matcher, fact);
        let (decision, is_definite) = match (truth, written) {
            (Truth::Yes, _) => (written, true),
            (Truth::Maybe, Decision::Ask | Decision::Deny) => (Decision::Ask, false),
            _ => return None,
        };
        Some(Match { decision, is_definite, lacks_role, loaded, rule, matcher })
    }

    fn matches_patterns(
        &self,
        layer: Layer,
        decision: Decision,
        matcher: &Matcher,
        fact: &Fact,
    ) -> Truth {
        let tool = any(&matcher.tool, |pattern| {
            fact.tool
                .is_some_and(|tool| is_like(pattern, tool) || pattern == unversioned(tool))
                .into()
        });
        if tool == Truth::No {
            return tool;
        }
        let host = any(&matcher.host, |pattern| match (&fact.effect, fact.site) {
            (Effect::Connect { host: None, .. }, _) => Truth::Maybe,
            (Effect::Connect { host: Some(host), .. }, _) => is_host(pattern, host).into(),
            (_, site) => site.is_some_and(|site| is_host(pattern, site)).into(),
        });
        let (sway, except_sway) = Sway::of_path_and_except(decision);
        let covers = |pattern: &str, sway, path: &Path| {
            self.means(layer, pattern, sway, |it| reach(it, path, self.at).is_some())
        };
        let is_beneath = |pattern: &str, path: &Path| {
            self.means(layer, pattern, sway, |it| lies_beneath(it, path, self))
        };
        let path =
            any(&matcher.path, |pattern| match fact.effect.target().map(|it| it.path.as_deref()) {
                Some(Some(path)) if covers(pattern, sway, path) => Truth::Yes,
                Some(Some(path)) if fact.is_recursive && is_beneath(pattern, path) => Truth::Maybe,
                Some(None) => Truth::Maybe,
                _ => Truth::No,
            });
        let exact = fact.effect.target().and_then(|target| target.path.as_deref());
        let is_excepted = |path| matcher.except.iter().any(|it| covers(it, except_sway, path));
        if exact.is_some_and(is_excepted) {
            return Truth::No;
        }
        let args = match fact.segment.filter(|_| fact.tool.is_some()) {
            _ if matcher.args.is_empty() => Truth::Yes,
            Some(segment) => are_like(&matcher.args, segment.argv.get(1..).unwrap_or_default()),
            None => Truth::No,
        };
        let variable = |name: &str| fact.segment?.env.get(name.as_bytes(), self.world);
        let with = matcher
            .with
            .iter()
            .map(|it| fact.args.map_or(Truth::No, |args| args.holds(it, &variable)));
        with.chain([host, path, args]).min().unwrap_or(Truth::Yes)
    }

    pub fn network_of(&self, host: Option<&str>) -> Network {
        let Some(host) = host else { return Network::Unknown };
        let is_remote = || {
            let config =
                self.world.repository(&self.at.workspace).map(|repository| repository.config());
            config.iter().flat_map(|config| config.iter()).any(|(key, url)| {
                let url = Word::from(url.as_str());
                let address = address::remote_path(&url).map_or(url, |(host, _)| host);
                key.starts_with("remote.")
                    && key.ends_with("url")
                    && address::host(&address).as_deref() == Some(host)
            })
        };
        if address::is_loopback(host) {
            Network::Loopback
        } else if self.rules.list(|policy| &policy.hosts.listed).any(|it| is_host(it, host))
            || is_remote()
        {
            Network::Listed
        } else {
            Network::Unlisted
        }
    }

    fn reason(&self, winner: &Match, fact: &Fact) -> String {
        let rule = &winner.rule.value;
        if let Some(role) = rule.role.as_ref().filter(|_| winner.lacks_role) {
            return format!("It needs the role {role}.");
        }
        let speaks_for_itself = winner.loaded.layer != Layer::BuiltIn
            || rule.profile.is_some()
            || winner.matcher.tainted.is_some();
        let template = match &fact.detail {
            Some(detail) if rule.reason.is_empty() || !speaks_for_itself => return detail.clone(),
            _ if rule.reason.is_empty() => "It would {effect}.",
            _ => &rule.reason,
        };
        let target = fact.effect.target();
        let path =
            || target.map(|it| it.path.as_deref().map_or(it.to_string(), |path| self.shown(path)));
        let effect = || fact.effect.to_string();
        let verb = || effect().split(' ').next().unwrap_or_default().to_owned();
        let mut pieces = template.split('{');
        let mut reason = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece.split_once('}').and_then(|(name, rest)| {
                let value = match name {
                    "effect" => path().map_or_else(effect, |path| format!("{} {path}", verb())),
                    "verb" => verb(),
                    "path" => path()?,
                    "taint" => fact.tainted_by?.to_owned(),
                    "command" => {
                        fact.segment.map_or("It".into(), |it| text::command_opening(it, MAX_SHOWN))
                    }
                    _ => return None,
                };
                Some(value + rest)
            });
            reason.push_str(&filled.unwrap_or_else(|| format!("{{{piece}")));
        }
        reason
    }

    /// A path as the operator would write it.
    pub fn shown(&self, path: &Path) -> String {
        let inside = |base: &Path| path.strip_prefix(base).ok().filter(|rest| !rest.is_empty());
        match (inside(&self.at.workspace), self.at.home.as_deref().and_then(inside)) {
            (Some(rest), _) if self.at.workspace.parent().is_some() => rest.display().to_string(),
            (_, Some(rest)) => format!("~/{}", rest.display()),
            _ => path.display().to_string(),
        }
    }
}

fn matches_classes(matcher: &Matcher, fact: &Fact) -> bool {
    fn has<T: PartialEq>(list: &List<T>, item: Option<T>) -> bool {
        list.is_empty() || item.is_some_and(|item| list.contains(&item))
    }
    let named = |list: &List, name: Option<&String>| {
        list.is_empty()
            || name.is_some_and(|name| list.iter().any(|pattern| is_like(pattern, name)))
    };
    let (loss, sends, hazard, opaque) = match &fact.effect {
        Effect::Run { .. } | Effect::Read { .. } => (None, None, None, None),
        Effect::Write { loss, .. } | Effect::Delete { loss, .. } => (Some(*loss), None, None, None),
        Effect::Connect { sends, .. } => (None, Some(*sends), None, None),
        Effect::Hazard { name } => (None, None, Some(name), None),
        Effect::Opaque { name } => (None, None, None, Some(name)),
    };
    has(&matcher.effect, Some(kind_of(&fact.effect)))
        && has(&matcher.place, fact.effect.target().map(|target| target.place))
        && has(&matcher.loss, loss)
        && has(&matcher.network, fact.network)
        && named(&matcher.hazard, hazard)
        && named(&matcher.opaque, opaque)
        && (matcher.sends.is_none() || matcher.sends == sends)
        && matcher.nested.is_none_or(|nested| nested == fact.is_nested)
        && matcher.tainted.is_none_or(|tainted| tainted == fact.tainted_by.is_some())
}

fn kind_of(effect: &Effect) -> EffectKind {
    match effect {
        Effect::Run { .. } => EffectKind::Run,
        Effect::Read { .. } => EffectKind::Read,
        Effect::Write { .. } => EffectKind::Write,
        Effect::Delete { .. } => EffectKind::Delete,
        Effect::Connect { .. } => EffectKind::Connect,
        Effect::Hazard { .. } => EffectKind::Hazard,
        Effect::Opaque { .. } => EffectKind::Opaque,
    }
}

fn any(patterns: &List, test: impl Fn(&str) -> Truth) -> Truth {
    patterns.iter().map(|pattern| test(pattern)).max().unwrap_or(Truth::Yes)
}

fn is_like(pattern: &str, text: &str) -> bool {
    pattern == text
        || pattern.contains(['*', '?', '[', '\\'])
            && pattern::matches(pattern.as_bytes(), text.as_bytes(), Default::default())
}

pub(super) fn is_host(pattern: &str, host: &str) -> bool {
    is_like(&pattern.to_lowercase(), host)
}

/// Matches words against patterns in order, keeping for each pattern whether it can come next.
fn are_like(patterns: &[String], words: &[Word]) -> Truth {
    let skip_stars = |states: &mut Vec<Truth>| {
        let mut carried = Truth::No;
        for (state, pattern) in
            states.iter_mut().zip(patterns.iter().map(String::as_str).chain([""]))
        {
            *state = carried.max(*state);
            carried = if pattern == "**" { *state } else { Truth::No };
        }
    };
    let mut states: Vec<Truth> = (0..=patterns.len()).map(|at| (at == 0).into()).collect();
    skip_stars(&mut states);
    for word in words {
        let mut advanced = Truth::No;
        // A word that is wholly unknown may be any number of words.
        let mut reachable = Truth::No;
        for (state, pattern) in states.iter_mut().zip(patterns.iter().map(Some).chain([None])) {
            let before = *state;
            reachable =
                reachable.max(before.min(if word.is_open() { Truth::Maybe } else { Truth::No }));
            *state = advanced.max(reachable).max(if pattern.is_some_and(|it| it == "**") {
                before
            } else {
                Truth::No
            });
            advanced = before.min(match (pattern, word.known()) {
                (Some(pattern), Some(text)) => {
                    pattern::matches(pattern.as_bytes(), text, Default::default()).into()
                }
                _ => Truth::Maybe,
            });
        }
        skip_stars(&mut states);
    }
    states.last().copied().unwrap_or(Truth::No)
}
