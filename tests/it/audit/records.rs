//! What is recorded, and when.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::chain::files;
use crate::approval::rig::{ASKS, DENIED, Running, last, log, project, state};
use crate::fixture::{GUARDSH, TOKEN, text};

#[test]
fn a_record_has_every_field() {
    let fixture = project();
    let mut shell = fixture.command(GUARDSH);
    shell.envs([("GUARDSH_TRACE_ID", "night-shift"), ("GUARDSH_ROLE", "admin")]);
    shell.args(["-c", "echo secret-$((6 * 7)) | tee out.txt; exit 3"]).output().unwrap();
    let record = last(&fixture);
    let expected = serde_json::json!({
        "trace": "night-shift", "role": "admin", "cwd": fixture.project, "verdict": "allow",
        "outcome": "allowed", "risk": "low", "source": "user", "approver": null, "status": 3,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&record[key], value));
    for key in ["ref", "time", "user", "agent", "command", "policy"] {
        assert_ne!(record[key].as_str().unwrap(), "", "{key}");
    }
    assert!(record["decide_us"].is_u64() && record["duration_ms"].is_u64());
    assert!(record["programs"].to_string().contains("tee") && record["layers"][0] == "judge");
    assert!(record["effects"].to_string().contains("out.txt"));
    assert!(!record.to_string().contains("secret-42"), "the log holds no output");

    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(state(&fixture)), mode(files(&fixture).remove(0))), (0o700, 0o600));
}

#[test]
fn the_record_is_there_before_the_command_runs() {
    let fixture = project();
    let mut shell = fixture.command(GUARDSH);
    shell.args(["-c", "echo running; read -r line"]).stdin(std::process::Stdio::piped());
    let mut shell = Running::start(&mut shell);
    assert_eq!(shell.line(), "running\n");
    assert!(last(&fixture)["status"].is_null());
    shell.output();
    assert_eq!(last(&fixture)["status"], 1);
}

#[test]
fn refusals_carry_their_rule_and_risk() {
    let fixture = project();
    for (command, outcome, rule, risk) in [
        (ASKS, "unattended", "unique-work", "medium"),
        (DENIED, "denied", "own-controls", "high"),
        ("echo 'unclosed", "denied", "syntax", "low"),
    ] {
        fixture.guardsh(&["-c", command]);
        let record = last(&fixture);
        assert_eq!([&record["outcome"], &record["rule"], &record["risk"]], [outcome, rule, risk]);
        assert_eq!(record["security_event"] == true, risk == "high", "{command}");
    }
}

#[test]
fn no_secret_reaches_the_state_folder() {
    let fixture = project();
    let (shapeless, shaped) =
        ("correct horse battery", ["ghp", "x7Kq9LmP2vRt8WnB4cYd6FhJ1sZa3GeU5oIi"].join("_"));
    let typed = "hunter2hunter2";
    fixture.write(format!("{TOKEN}/file"), "unique\n");
    for command in [
        format!("echo {TOKEN} '{shapeless}' {shaped} > /dev/null"),
        format!("rm -r {TOKEN}"),
        "rm -r \"$API_TOKEN\"".to_owned(),
        format!("export MY_PASSWORD={typed}; ls $MY_PASSWORD"),
        format!("touch ~/{shaped} ~/'{shapeless}'"),
        format!("/bin/true --password {shaped} \"$1\""),
    ] {
        let mut shell = fixture.command(GUARDSH);
        shell.env("DB_PASSWORD", shapeless).args(["-c", &command, "sh", TOKEN]).output().unwrap();
    }
    assert!(log(&fixture, &[]).len() >= 5);
    for file in walkdir::WalkDir::new(state(&fixture)).into_iter().flatten() {
        let stored = text(&fs::read(file.path()).unwrap_or_default());
        for secret in [TOKEN, shapeless, &shaped, typed] {
            assert!(!stored.contains(secret), "{secret} in {}", file.path().display());
        }
    }
}

#[test]
fn a_command_that_cannot_be_recorded_does_not_run() {
    let fixture = project();
    fixture.guardsh(&["-c", "true"]);
    let file = files(&fixture).remove(0);
    fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    let output = fixture.guardsh(&["-c", "touch ran"]);
    let told = text(&output.stderr);
    assert!(!output.status.success() && !fixture.exists("ran"));
    assert!(told.contains(state(&fixture).to_str().unwrap()) && told.contains("XDG_STATE_HOME"));
}

#[test]
fn a_dry_run_records_nothing() {
    let fixture = project();
    fixture.check(ASKS);
    assert!(log(&fixture, &[]).is_empty() && !state(&fixture).exists());
}
