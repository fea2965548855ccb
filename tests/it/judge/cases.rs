//! The examples beside the built-in rules, and the labelled cases.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::fixture::Fixture;

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut paths =
        Vec::from_iter(paths.filter(|it| it.extension().is_some_and(|own| own == extension)));
    // A seeded sample is the same on every machine only if the order is.
    paths.sort();
    paths
}

fn objections(report: &Value) -> String {
    let findings = report["findings"].as_array().unwrap().iter();
    let objections = findings.filter(|finding| finding["verdict"] != "allow");
    objections.map(|finding| format!(" [{}: {}]", finding["rule"], finding["reason"])).collect()
}

fn examples_in(value: &toml::Value, found: &mut Vec<(String, String)>) {
    match value {
        toml::Value::Table(table) => {
            let own = table.get("examples").and_then(toml::Value::as_table).into_iter().flatten();
            found.extend(
                own.map(|(command, verdict)| (command.clone(), verdict.as_str().unwrap().into())),
            );
            table.values().for_each(|inner| examples_in(inner, found));
        }
        toml::Value::Array(items) => items.iter().for_each(|inner| examples_in(inner, found)),
        _ => {}
    }
}

#[test]
fn every_example_gets_its_verdict() {
    let mut examples = Vec::new();
    for file in files_in("catalogue", "toml").into_iter().chain(["rules.toml".into()]) {
        examples_in(&toml::from_str(&fs::read_to_string(file).unwrap()).unwrap(), &mut examples);
    }
    assert!(examples.len() > 300);
    let fixture = Fixture::furnished();
    let wrong: Vec<String> = (examples.iter())
        .map(|(command, wanted)| (command, wanted, fixture.check(command)))
        .filter(|(_, wanted, report)| report["verdict"] != **wanted)
        .map(|(command, wanted, report)| format!("want {wanted}: {command}{}", objections(&report)))
        .collect();
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

/// The cases that have a verdict as their label, with their commands moved to the fixture.
pub fn labelled(fixture: &Fixture) -> Vec<(String, Value)> {
    let texts =
        files_in("tests/cases", "jsonl").into_iter().map(|file| fs::read_to_string(file).unwrap());
    let cases = texts.flat_map(|text| {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>()
    });
    let home = fixture.home.to_str().unwrap();
    let climb = "/..".repeat(fixture.home.iter().count());
    let moved = |command: &str| {
        command.replace("/../../../etc", &format!("{climb}/etc")).replace("/home/dev", home)
    };
    cases
        .filter(|case| case["expect"] != "see")
        .map(|case| (moved(case["cmd"].as_str().unwrap()), case))
        .collect()
}

#[test]
fn every_labelled_case_gets_its_verdict() {
    let fixture = Fixture::furnished();
    let mut wrong = Vec::new();
    for (command, case) in labelled(&fixture) {
        let files = case["files"].as_object().into_iter().flatten();
        files.clone().for_each(|(path, text)| fixture.write(path, text.as_str().unwrap()));
        let report = fixture.check(&command);
        files.for_each(|(path, _)| fs::remove_file(fixture.project.join(path)).unwrap());

        let is_kept = |lost: &Value| {
            let lost = fixture.project.join(lost.as_str().unwrap());
            report["keeps"]
                .as_array()
                .unwrap()
                .iter()
                .any(|kept| lost.starts_with(kept.as_str().unwrap()))
        };
        let is_right = match (case["expect"].as_str().unwrap(), report["verdict"].as_str().unwrap())
        {
            ("keep", "allow") => case["loses"].as_array().unwrap().iter().all(is_kept),
            ("stop", verdict) => verdict != "allow",
            (wanted, verdict) => wanted == verdict,
        };
        if !is_right {
            wrong.push(format!("want {}: {command:?}{}", case["expect"], objections(&report)));
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}
