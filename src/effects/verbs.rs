//! Finding which of a tool's verbs its operands name.

use std::cmp::Reverse;
use std::str::SplitAsciiWhitespace;

use super::args::{Args, wildcard};
use crate::rules::schema::{Tool, Verb};

/// No verb starts later than this among the operands.
const REACH: usize = 8;

pub struct Found<'a> {
    pub verb: &'a Verb,
    /// The positions among the words of the operands that the pattern took.
    pub taken: Vec<usize>,
}

/// The most specific match: one without `**`, then the one that names more words, then the one
/// that ends first, so that a resource named `delete` is not taken for a verb.
pub fn find<'a>(tool: &'a Tool, args: &Args) -> Option<Found<'a>> {
    find_hoping(tool, args, 0)
}

/// An unknown word among the first `hopes` operands is taken for whatever a pattern wants there.
fn find_hoping<'a>(tool: &'a Tool, args: &Args, hopes: usize) -> Option<Found<'a>> {
    let matches = tool.verbs.iter().filter_map(|(pattern, verb)| {
        let words = || pattern.split_ascii_whitespace();
        let (end, letters) = match_from(words(), args, 0, hopes)?;
        let named = words().filter(|word| !matches!(*word, "*" | "**")).count();
        Some(((named, words().all(|word| word != "**"), Reverse(end), letters), verb))
    });
    let ((.., Reverse(end), _), verb) = matches.max_by_key(|(rank, _)| *rank)?;
    Some(Found { verb, taken: args.origins.iter().take(end).map(|origin| origin.0).collect() })
}

/// Whether an unknown word stands where it could complete a verb, or make a more specific one of
/// the verb that was `found`.
pub fn may_hide(tool: &Tool, args: &Args, found: Option<&Found<'_>>) -> bool {
    let Some(unknown) = args.operands.iter().position(|word| word.is_open()) else { return false };
    if let Some(Found { verb, taken }) = found {
        let is_worse =
            |it: Found<'_>| !std::ptr::eq(it.verb, *verb) && !matches!(it.verb, Verb::Harmless);
        return unknown < taken.len() && find_hoping(tool, args, taken.len()).is_some_and(is_worse);
    }
    let before = || args.operands.iter().take(unknown);
    tool.verbs.iter().filter(|(_, verb)| !matches!(verb, Verb::Harmless)).any(|(pattern, _)| {
        let words: Vec<&str> = pattern.split_ascii_whitespace().collect();
        let agrees = |(word, operand): (&&str, &crate::model::Word)| {
            operand.known().is_some_and(|text| word.split('|').any(|one| wildcard(one, text)))
        };
        words.contains(&"**") || words.len() > unknown && words.iter().zip(before()).all(agrees)
    })
}

/// Where the match ends, and how many letters of it are spelled out.
fn match_from(
    pattern: SplitAsciiWhitespace,
    args: &Args,
    at: usize,
    hopes: usize,
) -> Option<(usize, usize)> {
    let mut rest = pattern.clone();
    let Some(first) = rest.next() else { return Some((at, 0)) };
    let operand = args.operands.get(at).filter(|_| at < REACH)?;
    let skip = || match_from(pattern.clone(), args, at + 1, hopes);
    if first == "**" {
        return match_from(rest, args, at, hopes).or_else(skip);
    }
    let letters = match operand.known() {
        _ if first == "*" => Some(0),
        Some(text) => (first.split('|').filter(|one| wildcard(one, text)))
            .map(|one| one.bytes().filter(|&byte| byte != b'*').count())
            .max(),
        None => (at < hopes && operand.is_open()).then_some(0),
    };
    let here = letters.and_then(|letters| {
        match_from(rest, args, at + 1, hopes).map(|(end, more)| (end, letters + more))
    });
    // What follows an option that is not described may be its value.
    here.or_else(|| args.origins.get(at).filter(|origin| origin.1).and_then(|_| skip()))
}
