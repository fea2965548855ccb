//! What an earlier release stored must still open, whole. The samples are in `tests/stored/`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use crate::approval::rig::{log, state};
use crate::fixture::{Fixture, text};

/// The sample as a fixture's own state, moved to its project and with nothing expired.
fn sample() -> Fixture {
    let fixture = Fixture::empty();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/0.1.0");
    let expiry = Regex::new(r#""expires":"\d{4}"#).unwrap();
    let entries = walkdir::WalkDir::new(&sample).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&sample).unwrap();
        let mut bytes = fs::read(file.path()).unwrap();
        if name.starts_with("kept-1/losses") {
            bytes = text(&bytes).replace("/home/dev", fixture.home.to_str().unwrap()).into();
        } else if name.starts_with("approvals") {
            bytes = expiry.replace(&text(&bytes), r#""expires":"9000"#).into_owned().into();
        }
        fixture.write(state(&fixture).join(name), bytes);
    }
    fixture
}

#[track_caller]
fn succeeds(fixture: &Fixture, arguments: &[&str]) -> String {
    let output = fixture.guardsh(arguments);
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    text(&output.stdout)
}

fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_log_is_read_and_goes_on() {
    let fixture = sample();
    let records = log(&fixture, &[]);
    let outcomes = Vec::from_iter(records.iter().map(|it| it["outcome"].as_str().unwrap()));
    let expected = "allowed approved approved approved allowed allowed unattended denied";
    assert_eq!(outcomes.join(" "), expected);
    assert_eq!(records[0]["status"], 3);
    assert_eq!(records[1]["approver"], "on-call (command sh)");
    assert_eq!(records[1]["detail"], "for the rest of the run");
    assert_eq!(records[1]["findings"][0]["effect"]["target"]["path"], "/home/dev/project/work");
    assert_eq!(records[5]["request"]["tool"]["reads"], json!(["/home/dev/project/README.md"]));
    let events = Vec::from_iter(log(&fixture, &["--events"]).iter().map(|it| it["event"].clone()));
    assert_eq!(events, ["late-answer", "rate"]);

    succeeds(&fixture, &["-c", "true"]);
    let last = "328014533b1eb2d187f79fd1439b0bbf11f774fd09787e78024a12cae7a17f50";
    succeeds(&fixture, &["log", "verify", "--expect", last]);
    assert_eq!(log(&fixture, &[]).len(), records.len() + 1);
}

#[test]
fn kept_copies_come_back() {
    let fixture = sample();
    let losses = objects(&succeeds(&fixture, &["undo", "--list", "--json"]));
    assert_eq!(losses.len(), 5);
    let reset = losses.iter().find(|loss| loss["ref"] == "a7df0778fbb3").unwrap();
    assert_eq!(reset["git"], json!(["HEAD and index", "stashes"]));

    succeeds(&fixture, &["undo", "46460fab3c45"]);
    assert_eq!(fixture.read("work/café menu.txt"), "first draft\n");
    assert_eq!(fixture.read("work/large.txt"), "large\n".repeat(11_000));
    let work = fixture.project.join("work");
    assert_eq!(work.join("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o755);
    assert_eq!(work.join("link").read_link().unwrap(), Path::new("run.sh"));
    assert!(work.join("empty").is_dir());

    succeeds(&fixture, &["undo", "e2f6ffa5d0ab"]);
    assert_eq!(fixture.git("show alone:only.txt"), "only here\n");
}

#[test]
fn approvals_taints_and_tripped_rules_still_hold() {
    let fixture = sample();
    let reference = "2fe07072c82e".parse().unwrap();
    assert!(guardsh::approval::is_approved_for_next_try(&state(&fixture), &reference));
    let lifted = succeeds(&fixture, &["clear", "sample"]);
    assert!(lifted.contains("as the agent's framework says"), "{lifted}");
    assert!(lifted.contains("the rate rule refusals"), "{lifted}");
}

#[test]
fn an_earlier_policy_is_put_back() {
    let fixture = sample();
    assert_eq!(objects(&succeeds(&fixture, &["policy", "history", "--json"])).len(), 2);
    succeeds(&fixture, &["policy", "rollback", "085452417e98"]);
    let expected = "[audit.rate.refusals]\nlimit = 2\nwithin = \"1h\"\nthen = \"ask\"\n";
    assert_eq!(fixture.read("../.config/guardsh/rules.toml"), expected);
}
