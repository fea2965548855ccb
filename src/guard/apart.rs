//! A long-lived shell's command whose redirections need more than that shell's floor gives.
//!
//! The gate can widen the floor of a program, but not of a shell that is running. So the command
//! is given to a new shell, where that makes no difference that anyone could see.

use bstr::ByteSlice;

use super::{Case, Guard};
use crate::launch::Flavour;
use crate::model::{Request, Script, Segment, SegmentKind, World, paths};

/// These leave the shell as it was.
const STATELESS: &[&str] = &["echo", "printf", "true", "false", ":", "test", "["];
/// A new shell has these too, but with other values.
const OWN_VALUES: &[&str] = &["$?", "$!", "$$", "$_", "PIPESTATUS"];
const OPTIONS: &[&str] = &["errexit", "noclobber", "nounset", "pipefail"];
/// The kernel's limit on one argument.
const LONGEST: usize = 128 << 10;

/// The program and arguments that run the case's command in a new shell, if that does the same.
pub fn in_new_shell(guard: Guard<'_>, case: &Case, world: &dyn World) -> Option<Vec<Vec<u8>>> {
    let Request::Shell(Script { text, options, .. }) = &case.request else { return None };
    let options =
        Vec::from_iter(options.iter().filter(|it| OPTIONS.contains(&it.as_str())).cloned());
    let alone = Script { text: text.clone(), options: options.clone(), ..Script::default() };
    let alone = guard.judge(Request::Shell(alone), case.at.clone(), world).verdict.segments;
    let here = &case.verdict.segments;
    let is_same = text.len() < LONGEST
        && !OWN_VALUES.iter().any(|name| text.contains_str(name))
        && here.len() == alone.len()
        && here
            .iter()
            .zip(&alone)
            .all(|(here, alone)| is_stateless(here) && are_alike(here, alone));
    let bash = Flavour::Bash.find().ok().filter(|_| is_same)?;
    let options = options.into_iter().flat_map(|name| [b"-o".to_vec(), name.into_bytes()]);
    let operands = [b"-c".to_vec(), text.clone(), b"bash".to_vec()];
    Some([paths::as_bytes(&bash).to_vec()].into_iter().chain(options).chain(operands).collect())
}

fn is_stateless(segment: &Segment) -> bool {
    match (&segment.kind, &*segment.argv) {
        (SegmentKind::Program, _) => true,
        (_, []) => segment.assignments.is_empty(),
        (_, [name, rest @ ..]) => {
            STATELESS.iter().any(|it| name.is(it)) && !rest.first().is_some_and(|it| it.is("-v"))
        }
    }
}

fn are_alike(one: &Segment, other: &Segment) -> bool {
    let files = |it: &Segment| Vec::from_iter(it.redirections.iter().map(|to| to.path.clone()));
    std::mem::discriminant(&one.kind) == std::mem::discriminant(&other.kind)
        && (&one.argv, &one.assignments, &one.stdin)
            == (&other.argv, &other.assignments, &other.stdin)
        && files(one) == files(other)
}
