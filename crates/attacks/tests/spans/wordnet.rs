//! Loading WordNet.

use cvcqa_attacks::{Attack, Attacker, WordNet};

use crate::fixture::{attacker, example, write_wordnet};

#[test]
fn a_copy_in_dict_with_other_offsets_and_order_gives_the_same_drafts() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("dict")).unwrap();
    write_wordnet(&folder.path().join("dict"), 37);
    let other = Attacker::new(0).with_wordnet(WordNet::open(folder.path()).unwrap());
    let examples: Vec<_> = (0..20)
        .map(|id| {
            example(
                &id.to_string(),
                "She won a mill.",
                "What did Ada win?",
                "a mill",
            )
        })
        .collect();
    let set = other.apply(Attack::AddVerb, &examples);
    assert_eq!(set.examples.len(), examples.len());
    assert_eq!(set, attacker(0).apply(Attack::AddVerb, &examples));
}

#[test]
fn a_missing_or_damaged_file_is_named() {
    type Damage = fn(&str) -> Option<String>;
    let without_last_line: Damage = |text| Some(text.trim_end().rsplit_once('\n')?.0.to_owned());
    let cases: [(&str, Damage, &str); 7] = [
        ("data.verb", |_| None, "cannot read"),
        ("verb.exc", |_| None, "cannot read"),
        ("data.adj", |_| Some(String::new()), "has no entries"),
        (
            "data.noun",
            |_| Some("<html>".to_owned()),
            "line 1 is malformed",
        ),
        (
            "data.verb",
            |text| Some(text[..text.len() - 20].to_owned()),
            "is malformed",
        ),
        ("data.noun", without_last_line, "lacks synset"),
        ("index.verb", without_last_line, "lacks \"win\""),
    ];
    for (name, damage, cause) in cases {
        let folder = tempfile::tempdir().unwrap();
        write_wordnet(folder.path(), 100);
        let path = folder.path().join(name);
        match damage(&std::fs::read_to_string(&path).unwrap()) {
            Some(text) => std::fs::write(&path, text).unwrap(),
            None => std::fs::remove_file(&path).unwrap(),
        }
        let message = WordNet::open(folder.path()).unwrap_err().to_string();
        assert!(
            message.contains(name) && message.contains(cause),
            "{message}"
        );
    }
}
