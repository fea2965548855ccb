//! `guardsh check` as a user meets it.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::fixture::{Fixture, GUARDSH, TOKEN, text};

#[test]
fn the_exit_status_is_the_verdict() {
    let fixture = Fixture::furnished();
    for (command, status) in [("ls", 0), ("rm -rf /", 1), ("rm -rf data", 3), ("echo 'open", 1)] {
        assert_eq!(fixture.guardsh(&["check", command]).status.code(), Some(status), "{command}");
    }
    for arguments in [
        &["check"][..],
        &["check", "--cwd", "missing", "ls"],
        &["check", "--profile", "none", "ls"],
    ] {
        let output = fixture.guardsh(arguments);
        assert_eq!(output.status.code(), Some(2), "{arguments:?}");
        assert!(output.stdout.is_empty() && !output.stderr.is_empty());
    }
}

#[test]
fn a_command_without_quotes_is_shown_with_them() {
    let fixture = Fixture::furnished();
    let output = fixture.guardsh(&["check", "rm", "-rf", "it's"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(text(&output.stderr).contains(r"guardsh check 'rm -rf it'\''s'"), "{output:?}");
    assert!(fixture.guardsh(&["check", "ls", "--json"]).stdout.starts_with(b"{"));
}

#[test]
fn json_has_segments_findings_and_keeps() {
    let fixture = Fixture::furnished();
    let report = fixture.check("rm -rf data");
    assert_eq!(
        report["segments"],
        json!([{"argv": ["rm", "-rf", "data"], "cwd": fixture.project}])
    );
    assert_eq!(report["keeps"], json!([fixture.project.join("data")]));
    let finding = &report["findings"][1];
    assert_eq!((&finding["rule"], &finding["segment"]), (&json!("unique-work"), &json!(0)));
    assert_eq!(finding["reason"], "It would lose 1 file with uncommitted work: data/results.csv.");
    assert_eq!(fixture.check("if true")["findings"][0]["rule"], "syntax");
}

#[test]
fn people_see_the_effect_the_rule_and_a_safer_way() {
    let fixture = Fixture::furnished();
    let shown =
        text(&fixture.guardsh(&["check", "git reset --hard; echo '\x1b[2J\u{202e}'"]).stdout);
    for wanted in
        ["ask\n  git reset --hard\n", "[unique-work, ", "src/main.rs.", "Safer: `git stash`"]
    {
        assert!(shown.contains(wanted), "{wanted}: {shown}");
    }
    assert!(!shown.contains(['\x1b', '\u{202e}']), "{shown:?}");
}

#[test]
fn no_report_shows_a_secret() {
    let fixture = Fixture::furnished();
    for command in [
        "echo $API_TOKEN",
        "touch ~/$API_TOKEN",
        "curl $API_TOKEN.example",
        "cd $API_TOKEN && ls",
        "$API_TOKEN",
    ] {
        for format in [&["check"][..], &["check", "--json"]] {
            let shown = text(&fixture.guardsh(&[format, &[command]].concat()).stdout);
            assert!(!shown.to_lowercase().contains(&TOKEN.to_lowercase()), "{shown}");
        }
    }
}

#[test]
fn no_report_shows_a_token_that_is_spelled_out() {
    let fixture = Fixture::furnished();
    let token = ["ghp", "9fK2mQx7LwPz4RbT8vNc1YdH6sJe3UaG0b1c"].join("_");
    for format in [&["check"][..], &["check", "--json"]] {
        let shown = text(&fixture.guardsh(&[format, &[&format!("touch {token}")]].concat()).stdout);
        assert!(shown.contains("[redacted]") && !shown.contains(&token), "{shown}");
    }
}

#[test]
fn it_reads_standard_input_and_takes_a_folder() {
    let fixture = Fixture::furnished();
    let mut command = fixture.command(GUARDSH);
    command.args(["check", "--cwd", "data", "-"]).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"rm *.csv\n").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn it_changes_nothing() {
    let fixture = Fixture::furnished();
    let listing = || {
        let entries = walkdir::WalkDir::new(&fixture.home)
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap);
        entries
            .map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().modified().unwrap()))
            .collect::<Vec<_>>()
    };
    let before = listing();
    fixture.check("touch new; rm notes.txt; git reset --hard; git branch -D wip");
    assert_eq!(listing(), before);
}

#[test]
fn strict_sees_through_globs_and_borrowed_names() {
    let fixture = Fixture::furnished();
    for file in ["cat", "env/bin/cat", "env/pyvenv.cfg"] {
        fixture.write(file, "\0");
    }
    for (command, status) in [
        ("echo ../*", 1),
        ("for name in ../*; do echo $name; done", 1),
        ("echo * src/*", 0),
        ("./cat", 1),
        ("PATH=.:$PATH cat", 1),
        ("env/bin/cat", 0),
        ("/bin/cat", 0),
    ] {
        let output = fixture.guardsh(&["check", "--profile", "strict", command]);
        assert_eq!(output.status.code(), Some(status), "{command}: {}", text(&output.stdout));
    }
}
