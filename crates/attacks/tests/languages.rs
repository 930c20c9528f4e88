//! Examples in languages that the rules do not cover are skipped, and no others.

use cvcqa_attacks::{Attack, Counterfactuals, SkipReason, over_correction_probe};
use cvcqa_data::text::{BuiltInTagger, Language, Partition, language_warning};
use cvcqa_data::{ChoiceExample, Document, Example, GoldSpan, SelectExample, SpanExample, Task};

const GERMAN: &str = "Una malte ein Boot. Ivo fand eine Uhr im Keller. Es regnete den ganzen Tag.";

/// Makes questions on one passage. The first option of each is right.
fn choices(passage: &str, questions: &[(&str, [&str; 3])]) -> Vec<Example> {
    let example = |&(question, options): &(&str, [&str; 3])| {
        ChoiceExample::new(question, passage, question, options, Some(0)).into()
    };
    questions.iter().map(example).collect()
}

#[test]
fn other_languages_are_recognised() {
    for (question, passage) in [
        ("Was malte Una?", GERMAN),
        ("Wer sang bei The Who?", GERMAN),
        ("Wer hat das Boot nicht gemalt?", "Una painted the boat."),
        ("Qui est parti ?", "Una est partie avec le chien."),
        ("¿Quién salió?", "Una salió con el perro de su madre."),
        ("Wat is er gebeurd?", "Una heeft een boot geverfd."),
        ("Кто ушёл?", "Уна ушла домой."),
        ("誰が帰りましたか。", "ウナは家に帰りました。"),
        ("누가 집에 갔습니까?", ""),
        ("ใครกลับบ้าน", ""),
        (
            "Co malowała Una?",
            "Wczoraj rano Una poszła nad rzekę, gdzie przez cały dzień malowała starą łódkę swojego \
             dziadka. Wieczorem wróciła zmęczona, zjadła kolację, przeczytała kilka stron książki \
             oraz szybko zasnęła, ponieważ następnego dnia czekała ją długa podróż pociągiem.",
        ),
    ] {
        assert_eq!(
            Language::detect(question, passage),
            Language::Other,
            "{question}"
        );
        assert!(Partition::if_supported(question, passage, &BuiltInTagger::new()).is_none());
    }
}

#[test]
fn short_english_and_foreign_names_are_still_english() {
    for (question, passage) in [
        ("", ""),
        ("Why?", GERMAN),
        ("Una _", "Una left."),
        ("Tom is _", "A man met a dog."),
        (
            "Juan de la Cruz wrote _",
            "He wrote poems in a cell in Toledo.",
        ),
        ("Los Angeles, La Paz, El Paso or Den Haag?", ""),
        ("WHO DIED IN DIE HARD?", ""),
        ("What does 大都 mean?", "大都是元朝的首都。"),
        ("α + β = _", "Both angles are right angles."),
    ] {
        assert_eq!(
            Language::detect(question, passage),
            Language::English,
            "{question}"
        );
    }
    for question in [
        "谁赢了？",
        "The Who是什么乐队？",
        "《となりのトトロ》的导演是谁？",
    ] {
        let language = Language::detect(question, "这部电影在一九八八年上映。");
        assert_eq!(language, Language::Chinese, "{question}");
    }
}

#[test]
fn german_is_skipped_with_a_reason_and_a_warning() {
    let mut examples = choices(
        GERMAN,
        &[
            ("Was fand Ivo?", ["eine Uhr", "einen Hut", "Peters Ball"]),
            (
                "Was hat Una nie gemalt?",
                ["Berge", "ein Boot", "ein Schiff"],
            ),
        ],
    );
    let skipped = [(SkipReason::UnsupportedLanguage, 2)];
    for attack in Attack::for_task(Task::Choice) {
        assert_eq!(attack.apply(&examples, 0).skipped, skipped);
    }
    assert_eq!(
        over_correction_probe(&examples, &BuiltInTagger::new()).skipped,
        skipped
    );

    examples.insert(
        0,
        choices("Una left.", &[("Who left?", ["Una", "Ivo", "Max"])]).remove(0),
    );
    let warning = language_warning(&examples).unwrap();
    assert!(
        warning.contains("2 of 3 examples (the first is \"Was fand Ivo?\")"),
        "{warning}"
    );
    assert_eq!(language_warning(&examples[..1]), None);
}

#[test]
fn nothing_is_made_from_the_partition_of_a_german_question() {
    let asked = [
        ("Wer malte ein Boot?", "Una"),
        ("Wer fand eine Uhr?", "Ivo"),
    ];
    let spans = asked.map(|(question, answer)| {
        let gold = vec![GoldSpan::new(answer, GERMAN.find(answer))];
        SpanExample::new(question, GERMAN, question, Some(gold)).into()
    });
    assert_eq!(
        Counterfactuals::new(&spans, &BuiltInTagger::new()).make(0, 0),
        None
    );

    let question = asked[0].0;
    let nodes =
        [SelectExample::new("a", Document::from_text(GERMAN), question, Some(vec![0])).into()];
    let skipped = Attack::Lookalike.apply(&nodes, 0).skipped;
    assert_eq!(skipped, [(SkipReason::UnsupportedLanguage, 1)]);
    // Repeating the question needs no rules.
    let counterfactuals = Counterfactuals::new(&nodes, &BuiltInTagger::new());
    for seed in 0..20 {
        let made = counterfactuals.make(0, seed).unwrap();
        assert!(!made.is_flipped && made.example.passage().contains(question));
    }
}

#[test]
fn chinese_questions_that_a_new_option_would_answer_are_skipped() {
    let examples = choices(
        "小王画了一条船。小李找到一块表。外面整天下雨。",
        &[
            ("小王画了什么？", ["船", "山", "花"]),
            ("谁找到了表？", ["小李", "老张", "阿明"]),
            ("小王没有画什么？", ["高山", "小船", "一条船"]),
            ("下列哪项正确？", ["下雨了", "下雪了", "起雾了"]),
            ("谁在屋里？", ["以上都是", "小王", "小李"]),
        ],
    );
    let attacked = Attack::Adv1.apply(&examples, 0);
    assert_eq!(attacked.sources, [0, 1]);
    let reasons = [
        SkipReason::NegativeQuestion,
        SkipReason::OpenQuestion,
        SkipReason::GoldNamesOptions,
    ];
    assert_eq!(attacked.skipped, reasons.map(|reason| (reason, 1)));
}

#[test]
#[ignore = "needs the real data sets in CVCQA_DATA_DIR"]
fn every_example_of_the_real_sets_is_supported() {
    let folder = std::env::var_os("CVCQA_DATA_DIR").expect("CVCQA_DATA_DIR is set");
    let names = "dream/train.json dream/dev.json dream/test.json mctest/mc500.train.tsv \
        mctest/mc500.dev.tsv mctest/mc500.test.tsv mctest/mc160.train.tsv mctest/mc160.dev.tsv \
        mctest/mc160.test.tsv race/train race/dev race/test squad/dev-v1.1.json \
        squad/train-v1.1.part.json squad2/dev-v2.0.part.json squadshifts/new_wiki_v1.0.json \
        squadshifts/amazon_reviews_v1.0.json squad-adversarial/sample1k-HCVerifyAll.json \
        multirc/train_456-fixedIds.json multirc/dev_83-fixedIds.json wikiqa/WikiQA-train.txt \
        wikiqa/WikiQA-dev.tsv wikiqa/WikiQA-test.tsv cmrc2018/cmrc2018_dev.json \
        expmrc/expmrc-cmrc2018-dev.json expmrc/train-pseudo-cmrc2018.json";
    let mut skipped = Vec::new();
    for name in names.split(' ') {
        let path = std::path::Path::new(&folder).join(name);
        let mut examples = cvcqa_data::read(&path, None).unwrap().examples;
        println!("{name}: {} examples", examples.len());
        examples.retain(|example| !Language::of(example).is_supported());
        skipped.extend(
            examples
                .iter()
                .map(|example| format!("{name}: {}", example.question())),
        );
    }
    assert!(skipped.is_empty(), "{skipped:#?}");
}
