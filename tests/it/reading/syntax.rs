//! What the parser accepts, and what it says of the rest.

use std::assert_matches;
use std::process::Command;

use guardsh::syntax::{self, Completeness};

/// Bash reports an error between `[[` and `]]` only on standard error.
fn bash_accepts(text: &str) -> bool {
    let output =
        Command::new("bash").args(["-O", "extglob", "-n", "-c", "--", text]).output().unwrap();
    let complains =
        crate::fixture::text(&output.stderr).lines().any(|line| !line.contains("warning"));
    output.status.success() && !complains
}

#[test]
fn the_parser_and_bash_accept_the_same_text() {
    let wrong: Vec<_> = (include_str!("../../cases/syntax.txt").lines())
        .map(|line| line.replace('⏎', "\n"))
        .filter(|text| syntax::parse(text.as_bytes()).is_ok() != bash_accepts(text))
        .collect();
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn an_error_names_its_line_and_cause() {
    for (text, message) in [
        ("a\nb )", "line 2: unexpected `)`, while looking for the end of the command"),
        ("if a\nthen b\ndone", "line 3: unexpected `done`, while looking for `fi`"),
        ("a\nb \"c\nd", "line 2: unexpected end of text, while looking for the closing `\"`"),
        ("a $((${b))", "line 1: unexpected end of text, while looking for the `}` of a parameter"),
        (
            "a $(\\\n(${b))",
            "line 2: unexpected end of text, while looking for the `}` of a parameter",
        ),
        ("a >\nb", "line 1: unexpected `newline`, while looking for a word after the redirection"),
        (
            "{ a; } \x1b[2J",
            r"line 1: unexpected `\u{1b}[2J`, while looking for the end of the command",
        ),
    ] {
        assert_eq!(syntax::parse(text.as_bytes()).unwrap_err().to_string(), message);
    }
}

#[test]
fn text_that_more_lines_could_finish_is_incomplete() {
    let waiting =
        |delimiter: Option<&str>| Completeness::Incomplete { delimiter: delimiter.map(Into::into) };
    for text in [
        "a 'b",
        "a \"b",
        "a |",
        "a &&",
        "a \\",
        "if a; then",
        "f() {",
        "f()",
        "a $(b",
        "a `b",
        "a=(1",
        "((1 +",
        "[[ a &&",
        "case a in",
    ] {
        assert_eq!(syntax::completeness(format!("{text}\n").as_bytes()), waiting(None), "{text}");
    }
    for text in ["cat <<'END'\nx\n", "a \"$(cat <<END\nx\n", "cat <<A <<END\nA\n"] {
        assert_eq!(syntax::completeness(text.as_bytes()), waiting(Some("END")), "{text}");
    }
    for text in ["", "\n", "# a \\\n", "a \\\\\n", "a &\n", "cat <<END\nx\nEND\n"] {
        assert_eq!(syntax::completeness(text.as_bytes()), Completeness::Complete, "{text}");
    }
    for text in ["a )\n", "fi\n", "a >\n", "if a; done\n"] {
        assert_matches!(syntax::completeness(text.as_bytes()), Completeness::Invalid(_), "{text}");
    }
}

#[test]
fn what_bash_finds_broken_only_as_it_runs_is_refused_at_once() {
    for text in [": <((:) :)", ": >((:) (:))", ": $(( $[ ))"] {
        let run = Command::new("bash").args(["-c", text]).output().unwrap();
        assert!(!run.stderr.is_empty() && syntax::parse(text.as_bytes()).is_err(), "{text}");
    }
}

/// Bash puts off reading the outer expansion, which is a bad one.
#[test]
fn a_broken_process_substitution_in_a_quoted_expansion_is_refused_at_once() {
    let text = r#""${"${a=<(}"}")}"}""#;
    assert!(Command::new("bash").args(["-n", "-c", text]).status().unwrap().success());
    assert!(syntax::parse(text.as_bytes()).is_err());
}
