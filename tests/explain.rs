//! `explain`

use serde_json::Value;

use crate::sandbox::{Output, Sandbox, TRAIN};

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|value| value.as_f64().unwrap())
        .collect()
}

#[test]
fn the_terms_of_cvc_add_up_and_give_the_answers_of_predict() {
    let sandbox = Sandbox::new();
    for (task, data) in [
        ("choice", "sample"),
        ("span", "sample-span"),
        ("select", "sample-select"),
        ("pair", "sample-pair"),
    ] {
        // Short windows make a passage take several.
        sandbox.run(&format!(
            "{TRAIN} --data {data} --attacks none --max-length 32"
        ));
        let explained = sandbox.run(&format!("explain --data {data} --json")).json();
        let [robust, shortcuts @ .., normal, counterfactual, difference] =
            &explained["series"].as_array().unwrap()[..]
        else {
            panic!("{explained}")
        };
        for (series, inference) in [(robust, "iv"), (difference, "mv")] {
            let predicted = sandbox.run(&format!("predict --data {data} --inference {inference}"));
            assert_eq!(
                series["answer"],
                predicted.json_lines()[0]["answer"],
                "{task}"
            );
        }

        let r = numbers(&robust["values"]);
        assert_eq!(r.len(), explained["slots"].as_array().unwrap().len());
        assert!(task == "select" || (r.iter().sum::<f64>() - 1.0).abs() < 1e-4);
        for (slot, r) in r.into_iter().enumerate() {
            let (mut product, mut guess) = (0.0, 0.0);
            for shortcut in shortcuts {
                let (s, c) = (numbers(&shortcut["values"])[slot], numbers(&shortcut["c"]));
                let is_node = f64::from(task == "select");
                product += s * r - is_node * (1.0 - s) * (1.0 - r);
                guess += (s - is_node * (1.0 - s)) * c[slot * usize::from(task == "select")];
            }
            let [normal, counterfactual, difference] =
                [normal, counterfactual, difference].map(|it| numbers(&it["values"])[slot]);
            // A token in two windows has a sum of products, which is not the product of sums.
            assert!(task == "span" || (normal - product).abs() < 1e-5, "{task}");
            assert!((counterfactual - guess).abs() < 1e-5, "{task}");
            assert!(
                (normal - counterfactual - difference).abs() < 1e-5,
                "{task}"
            );
        }
        assert!(
            sandbox
                .run(&format!("explain --data {data}"))
                .stdout
                .contains("c is ")
        );
    }
    sandbox.assert_refuses(
        "explain --data sample-pair --id nobody",
        "has no example \"nobody\"",
    );
}

#[test]
fn a_model_with_one_branch_is_muted_and_no_text_commands_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{TRAIN} --task span --method ct --attacks none"));
    let explain = |variable: &str, passage: &str| {
        let mut command = sandbox.command("explain --passage");
        command
            .args([passage, "--question", "Who \x1b]0;x\x07sold the kite?"])
            .env_remove("NO_COLOR")
            .env(variable, "1");
        Output::of(&mut command).succeeded().stdout
    };
    let passage = "Ivo \x1b[2J sold\r it\u{9b}.";
    let plain = explain("NO_COLOR", passage);
    assert!(
        plain.contains("Without the question's verbs") && plain.contains("kite"),
        "{plain}"
    );
    assert!(!plain.contains(|letter: char| letter.is_control() && letter != '\n'));
    let coloured = explain("CLICOLOR_FORCE", passage);
    assert!(
        coloured.contains("\x1b[34mkite")
            && !coloured.contains("\x1b[2J")
            && !coloured.contains("\x1b]")
    );
    assert!(explain("NO_COLOR", "").contains("(no answer)"));
}
