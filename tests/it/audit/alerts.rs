//! Rate rules, alerts and `guardsh clear`.

use std::io::Read;
use std::net::TcpListener;

use serde_json::Value;

use crate::approval::rig::{
    ASKS, DENIED, Running, Terminal, accept, eventually, http_reply, http_request, last, log,
    project,
};
use crate::fixture::{Fixture, GUARDSH, TOKEN, text};

/// The default rules, over a span that no slow machine outlasts.
const PATIENT: &str = "[audit.rate]\nrefusals.within = '1h'\nrisky-deletes.within = '1h'\n";

fn status(fixture: &Fixture, trace: &str, command: &str) -> i32 {
    let mut shell = fixture.command(GUARDSH);
    shell
        .env("GUARDSH_TRACE_ID", trace)
        .args(["-c", command])
        .output()
        .unwrap()
        .status
        .code()
        .unwrap()
}

fn messages(fixture: &Fixture) -> Vec<String> {
    let events = log(fixture, &["--events"]);
    events.iter().map(|event| event["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn by_default_five_in_a_minute_only_alert() {
    let rules = guardsh::model::settings::AuditSettings::default().rate;
    let summary = |rule: &guardsh::model::settings::RateRule| {
        format!("{} {} {:?} {:?}", rule.id, rule.limit, rule.within, rule.then)
    };
    assert_eq!(
        Vec::from_iter(rules.iter().map(summary)),
        ["risky-deletes 5 60s Alert", "refusals 5 60s Alert"]
    );
}

#[test]
fn the_fifth_refusal_in_one_run_raises_an_alert() {
    let fixture = project();
    fixture.rules(PATIENT);
    for command in [DENIED, ASKS, DENIED, ASKS, "echo 'a slip", "true"] {
        status(&fixture, "one", command);
        status(&fixture, "two", command);
    }
    assert!(messages(&fixture).is_empty());
    status(&fixture, "one", DENIED);
    assert_eq!(messages(&fixture), ["rate rule refusals: 5 within 1h"]);
    assert!(text(&fixture.guardsh(&["log"]).stdout).contains("rate rule refusals"));
    assert_eq!(status(&fixture, "one", "touch still-allowed"), 0);
}

#[test]
fn risky_deletes_count_and_routine_clean_up_does_not() {
    let fixture = project();
    fixture.rules(PATIENT);
    fixture.write(".gitignore", "build/\n");
    (0..5).for_each(|number| fixture.write(format!("notes-{number}.txt"), "the operator's\n"));
    for _ in 0..5 {
        fixture.write("build/app.o", "");
        for command in ["rm -rf build", "echo x > scratch.txt", "rm scratch.txt"] {
            assert_eq!(status(&fixture, "run", command), 0, "{command}");
        }
    }
    assert_eq!(messages(&fixture), [""; 0]);
    for number in 0..5 {
        status(&fixture, "run", &format!("rm notes-{number}.txt"));
    }
    assert_eq!(messages(&fixture)[0], "rate rule risky-deletes: 5 within 1h");
}

#[test]
fn old_records_stop_counting_and_a_rule_can_be_turned_off() {
    for rules in ["limit = 2\nwithin = '1ms'", "limit = 1\nthen = 'off'"] {
        let fixture = project();
        fixture.rules(&format!("[audit.rate.refusals]\n{rules}\n"));
        for _ in 0..3 {
            assert_eq!(status(&fixture, "run", DENIED), 126);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert!(messages(&fixture).is_empty(), "{rules}");
    }
}

#[test]
fn a_tripped_rule_makes_all_but_reading_ask_until_it_is_cleared() {
    let fixture = project();
    let rule = "count = 'commands'\nprogram = 'mkdir'\nlimit = 2\nwithin = '1h'\nthen = 'ask'";
    fixture.rules(&format!("[audit.rate.busy]\n{rule}\n"));
    for command in ["mkdir a", "touch b", "mkdir c", "cat data/results.csv"] {
        assert_eq!(status(&fixture, "run", command), 0, "{command}");
    }
    assert_eq!(status(&fixture, "run", "touch d"), 126);
    assert_eq!(last(&fixture)["verdict"], "ask");
    assert_eq!(status(&fixture, "run", &format!("{GUARDSH} clear run")), 126);
    assert_eq!(status(&fixture, "other", "touch e"), 0);

    assert_eq!(text(&fixture.guardsh(&["clear", "run"]).stdout), "Lifted the rate rule busy.\n");
    assert_eq!(status(&fixture, "run", "touch d"), 0);
    assert_eq!(fixture.guardsh(&["clear", "run"]).status.code(), Some(1));
}

#[test]
fn a_taint_is_named_and_can_be_lifted_by_clear_or_at_the_prompt() {
    let fixture = project();
    let folders = guardsh::host::Folders::in_home(&fixture.home);
    let taint = || guardsh::host::taint::set(&folders, "run", "forum.example").unwrap();
    taint();
    assert!(text(&fixture.guardsh(&["clear", "run"]).stdout).contains("forum.example"));
    assert!(messages(&fixture)[0].contains("lifted the taint"));

    taint();
    let mut terminal = Terminal::shell(&fixture, &format!("GUARDSH_TRACE_ID=run $G -c '{ASKS}'"));
    assert!(terminal.answer("t\r").contains("untrusted content from forum.example"));
    terminal.expect("status=0.");
    assert_eq!(guardsh::host::taint::cause(&folders, "run"), None);
}

#[test]
fn an_alert_reaches_a_webhook_after_the_agent_has_moved_on() {
    let (fixture, server) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/", server.local_addr().unwrap());
    fixture.rules(&format!("[audit]\nalert = {{ webhook = '{url}' }}\n"));
    // This returns, with both of its pipes closed, while the server has not even accepted.
    fixture.guardsh(&["-c", "true"]);
    let output = Running::shell(&fixture, &format!("{DENIED} # {TOKEN}")).output();
    assert_eq!(output.status.code(), Some(126));

    let stream = accept(&server);
    let body = http_request(&stream).1;
    let alert: Value = serde_json::from_str(&body).unwrap();
    assert_eq!(
        [&alert["alert"], &alert["record"]["ref"]],
        [&"high-risk".into(), &last(&fixture)["ref"]]
    );
    assert!(!body.contains(TOKEN));
    http_reply(stream, "503 Busy", "");
    let failure = eventually(|| "a note of the failure".into(), || messages(&fixture).pop());
    assert!(failure.contains("503"), "{failure}");
}

#[test]
fn a_webhook_with_https_speaks_tls() {
    let (fixture, server) = (project(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("https://{}/", server.local_addr().unwrap());
    fixture.rules(&format!("[audit]\nalert = {{ webhook = '{url}' }}\n"));
    fixture.guardsh(&["-c", DENIED]);
    let mut opening = [0; 2];
    accept(&server).read_exact(&mut opening).unwrap();
    assert_eq!(opening, [22, 3], "a handshake record");
    eventually(|| "a note of the failure".into(), || messages(&fixture).pop());
}

#[test]
fn a_tripped_rule_reaches_a_command() {
    let fixture = project();
    let alert = "alert = { command = ['sh', '-c', 'cat > ~/draft; mv ~/draft ~/alert'] }";
    fixture.rules(&format!("[audit]\n{alert}\nrate.refusals.limit = 1\n"));
    fixture.guardsh(&["-c", ASKS]);
    eventually(|| "the alert".into(), || fixture.exists("../alert").then_some(()));
    let alert: Value = serde_json::from_str(&fixture.read("../alert")).unwrap();
    assert_eq!([&alert["alert"], &alert["record"]["command"]], ["rate", ASKS]);
}

#[test]
fn settings_that_cannot_work_are_named() {
    for (settings, cause) in [
        ("keep_days = 0", "nonzero"),
        ("file_size = 'big'", "not a size"),
        ("syslog = 'logs.example'", "udp://"),
        ("rate.mine.limit = 3", "needs `count`"),
        ("rate.refusals.limit = 0", "from 1 to"),
        ("rate.refusals.than = 'ask'", "than"),
    ] {
        let fixture = project();
        fixture.rules(&format!("[audit]\n{settings}\n"));
        let output = fixture.guardsh(&["-c", "touch ran"]);
        assert!(text(&output.stderr).contains(cause) && !fixture.exists("ran"), "{output:?}");
    }
}
