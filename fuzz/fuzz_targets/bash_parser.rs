//! The parser must accept all that bash does. Bash only parses the input: `-n` runs nothing.
#![no_main]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use bstr::ByteSlice;

/// Whether bash finds an error, and whether it says anything at all.
fn complaints(text: &[u8]) -> (bool, bool) {
    // On some broken text bash never ends, which counts as an error.
    let mut bash = Command::new("/usr/bin/timeout");
    bash.env_clear().args(["-sKILL", "2", "/bin/bash", "--norc", "-n", "-c", "--"]);
    bash.arg(OsStr::from_bytes(text));
    let output = bash.output().unwrap();
    (!output.status.success(), !output.stderr.is_empty())
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // Bash uses these bytes as marks of its own.
    if text.iter().any(|byte| matches!(byte, 0 | 1 | 0x7f | 0xff)) {
        return;
    }
    // In arithmetic and in a pattern's parentheses, bash finds a broken substitution only when it
    // runs. We refuse it at once.
    let joined = text.replace("\\\n", "");
    let holds = |needle: &str| joined.contains_str(needle);
    let in_group = ["?(", "*(", "+(", "@(", "!(", "=~"].into_iter().any(holds);
    if holds("${") && (in_group || holds("((") || holds("$[")) || holds("$(") && in_group {
        return;
    }
    // The same goes for `$[` there, and for all of a process substitution that starts with `(`.
    if holds("$[") && (in_group || holds("((")) || holds("<((") || holds(">((") {
        return;
    }
    // And for a process substitution inside a quoted `${`.
    if holds("\"") && holds("${") && (holds("<(") || holds(">(")) {
        return;
    }
    let Err(error) = guardsh::syntax::parse(text) else { return };
    // At some errors bash stops reading without a word, so see whether it gets to the end.
    let reads_it_all = || complaints(&[text, b"\n\n)"].concat()).1;
    assert!(error.is_limit() || complaints(text) != (false, false) || !reads_it_all(), "{error}");
});
