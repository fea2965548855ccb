//! A layer's rules. Once compiled, each is decoded only when an effect could match it.

use std::cell::OnceCell;

use serde::ser::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{EffectKind, Located, Matcher, Rule, unversioned};

#[derive(Debug, Default)]
pub struct RuleSet {
    slots: Vec<Slot>,
    compiled: Vec<u8>,
    /// The positions of the slots that each kind of effect passes, found when it first occurs.
    by_kind: [OnceCell<Vec<usize>>; u8::BITS as usize],
}

#[derive(Debug, Serialize, Deserialize)]
struct Slot {
    sieve: Sieve,
    /// Where the rule starts in `compiled`.
    start: usize,
    #[serde(skip)]
    rule: OnceCell<Box<Located<Rule>>>,
}

/// What a rule can match at most: a bit for each kind of effect, and a hash of its tool.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sieve {
    kinds: u8,
    /// One of 64 bits is set for each tool that is named, and all where any tool may match.
    #[serde(with = "postcard::fixint::le")]
    tools: u64,
}

impl RuleSet {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Located<Rule>> {
        self.slots.iter().map(|slot| self.rule(slot))
    }

    /// The rules that have been decoded: all of them, in a set that was read from TOML.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Located<Rule>> {
        self.slots.iter_mut().filter_map(|slot| Some(&mut **slot.rule.get_mut()?))
    }

    /// Every rule that can match an effect of this kind and this tool, and a few that cannot.
    pub fn candidates(
        &self,
        kind: EffectKind,
        tool: Option<&str>,
    ) -> impl Iterator<Item = &Located<Rule>> {
        let passing = || {
            let all = self.slots.iter().enumerate();
            all.filter(|(_, slot)| slot.sieve.kinds & bits(&[kind]) != 0)
                .map(|(at, _)| at)
                .collect()
        };
        let positions =
            self.by_kind.get(kind as usize).map_or(&[][..], |it| it.get_or_init(passing));
        let tool = tool.map_or(u64::MAX, tool_bit);
        let slots = positions.iter().filter_map(|&at| self.slots.get(at));
        slots.filter(move |slot| slot.sieve.tools & tool == tool).map(|slot| self.rule(slot))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Located<Rule>) -> bool) {
        let slots = std::mem::take(&mut self.slots);
        self.slots = slots.into_iter().filter(|slot| keep(self.rule(slot))).collect();
        self.by_kind = Default::default();
    }

    fn rule<'a>(&self, slot: &'a Slot) -> &'a Located<Rule> {
        slot.rule.get_or_init(|| {
            let bytes = self.compiled.get(slot.start..).unwrap_or_default();
            let damaged = |_| Box::new(Located { line: 1, value: Rule::damaged() });
            postcard::from_bytes(bytes).unwrap_or_else(damaged)
        })
    }
}

impl FromIterator<Located<Rule>> for RuleSet {
    fn from_iter<I: IntoIterator<Item = Located<Rule>>>(rules: I) -> Self {
        let slot = |rule: Located<Rule>| {
            let sieve = Sieve::of(rule.value.clause()?.1);
            Some(Slot { sieve, start: 0, rule: Box::new(rule).into() })
        };
        Self { slots: rules.into_iter().filter_map(slot).collect(), ..Self::default() }
    }
}

impl Sieve {
    fn of(matcher: &Matcher) -> Self {
        let wanted = if matcher.effect.is_empty() { u8::MAX } else { bits(&matcher.effect) };
        let kinds = matcher.narrowing_keys().fold(wanted, |left, (_, kinds)| left & bits(kinds));
        let bit = |name: &String| match name.contains(['*', '?', '[', '\\']) {
            true => u64::MAX,
            false => tool_bit(name),
        };
        let tools = matcher.tool.iter().map(bit).reduce(|all, one| all | one);
        Self { kinds, tools: tools.unwrap_or(u64::MAX) }
    }
}

fn bits(kinds: &[EffectKind]) -> u8 {
    kinds.iter().fold(0, |all, kind| all | 1 << *kind as u8)
}

/// The same for a name with and without its version, since a rule for one may match the other.
fn tool_bit(name: &str) -> u64 {
    let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x9e37_79b1);
    1 << (unversioned(name).bytes().fold(0, mix) >> 26)
}

impl Serialize for RuleSet {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (mut slots, mut compiled) = (Vec::new(), Vec::new());
        for slot in &self.slots {
            slots.push(Slot { sieve: slot.sieve, start: compiled.len(), rule: OnceCell::new() });
            postcard::to_extend(self.rule(slot), &mut compiled).map_err(S::Error::custom)?;
        }
        (slots, compiled).serialize(out)
    }
}

impl<'de> Deserialize<'de> for RuleSet {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (slots, compiled) = <(Vec<Slot>, &[u8])>::deserialize(input)?;
        Ok(Self { slots, compiled: compiled.to_vec(), ..Self::default() })
    }
}
