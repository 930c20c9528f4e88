//! Predictors with one planted weakness each, and what an audit says of them.

use cvcqa::data::{Answer, Example, Task};
use cvcqa::engine::FindingKind;
use cvcqa::{AuditReport, predictor_fn};

use crate::sandbox::{Output, Sandbox, TRAIN};

fn audit(data: &str, task: Task, answer: impl Fn(&Example) -> Answer) -> AuditReport {
    let data = cvcqa::dataset(data).unwrap();
    let predictor = predictor_fn("planted", task, answer);
    cvcqa::audit(&predictor, &data)
        .attacks("none")
        .run()
        .unwrap()
}

fn subjects(report: &AuditReport, kinds: &[FindingKind]) -> Vec<String> {
    let findings = report
        .audit
        .findings
        .iter()
        .filter(|finding| kinds.contains(&finding.kind));
    findings.map(|finding| finding.subject.clone()).collect()
}

#[test]
fn a_preferred_position_is_found_and_an_indifferent_model_is_consistent() {
    let gold = |example: &Example| example.as_choice().unwrap().answer.unwrap();
    let fair = audit("sample", Task::Choice, |example| {
        Answer::Index(gold(example))
    });
    let order = fair.audit.option_order.as_ref().unwrap();
    assert_eq!(
        (order.consistency.value, order.preferred_position),
        (100.0, None)
    );
    assert_eq!(order.position_shares, [25.0; 4]);
    assert!(
        subjects(
            &fair,
            &[FindingKind::OptionOrder, FindingKind::Perturbation]
        )
        .is_empty()
    );

    // It overlooks the last option, and then takes the second.
    let biased = audit("sample", Task::Choice, |example| {
        Answer::Index(if gold(example) == 3 { 1 } else { gold(example) })
    });
    let order = biased.audit.option_order.as_ref().unwrap();
    assert_eq!(
        (order.consistency.value, order.worst_case.value),
        (0.0, 0.0)
    );
    assert_eq!(
        (&order.position_shares[..], order.preferred_position),
        (&[25.0, 50.0, 25.0, 0.0][..], Some(1))
    );
    let worst = &biased.audit.findings[0];
    assert_eq!(
        (worst.kind, worst.items.len()),
        (FindingKind::OptionOrder, order.n)
    );
    assert!(
        worst
            .cases
            .iter()
            .all(|case| case.answers[0].right && !case.answers[1].right)
    );
}

#[test]
fn typos_and_a_second_passage_keep_the_gold_and_are_found_apart() {
    let originals = cvcqa::dataset("sample-span")
        .unwrap()
        .read()
        .unwrap()
        .examples;
    let found = |is_thrown: &dyn Fn(&Example, &Example) -> bool| {
        let report = audit("sample-span", Task::Span, |example| {
            let span = example.as_span().unwrap();
            let is_own = |own: &&Example| {
                example
                    .id()
                    .strip_prefix(own.id())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
            };
            match span.answer_ranges().next() {
                Some(range) if !is_thrown(example, originals.iter().find(is_own).unwrap()) => {
                    Answer::Text(span.passage[range].into())
                }
                _ => Answer::None,
            }
        });
        assert!(report.audit.perturbations.iter().all(|probe| probe.n > 50));
        subjects(&report, &[FindingKind::Perturbation])
    };
    assert!(found(&|_, _| false).is_empty());
    assert_eq!(
        found(&|new, old| new.question() != old.question()),
        ["typos"]
    );
    assert_eq!(
        found(&|new, old| new.passage() != old.passage()),
        ["similar-passage"]
    );
}

#[test]
fn every_listed_item_can_be_explained_and_findings_can_fail_a_build() {
    let sandbox = Sandbox::new();
    let flags = "--model bm25 --data sample-select --limit 120";
    let output = Output::of(&mut sandbox.command(&format!(
        "audit {flags} --items items.csv --fail-on-findings --json"
    )));
    assert_eq!(output.code, Some(1), "{}", output.stderr);
    let report: AuditReport = serde_json::from_str(&output.stdout).unwrap();
    let findings = &report.audit.findings;

    let mut table = csv::Reader::from_path(sandbox.path("items.csv")).unwrap();
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    assert_eq!(
        rows.len(),
        findings
            .iter()
            .map(|finding| finding.items.len())
            .sum::<usize>()
    );
    let echo = rows.iter().find(|row| &row[2] == "echo").unwrap();
    let id = &echo[0];
    assert!(id.ends_with("-echo") && &echo[1] == "attack", "{echo:?}");
    let explanation = sandbox
        .run(&format!("explain {flags} --id {id} --json"))
        .json();
    assert_eq!(explanation["id"], id);
    assert!(
        explanation["summary"]
            .as_str()
            .unwrap()
            .contains("where the gold answer is")
    );

    sandbox.write("mine.csv", "question,answer\n");
    sandbox.assert_refuses(&format!("audit {flags} --items mine.csv"), "would be lost");
    sandbox.run(&format!("{TRAIN} --max-steps 1 --attacks none --out run"));
    let text = sandbox.run("audit --model run").stdout;
    assert!(
        text.lines().nth(2).unwrap().contains("too few to tell"),
        "{text}"
    );
}
