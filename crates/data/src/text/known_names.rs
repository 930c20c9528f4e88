//! Names whose kind is known without any data.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::EntityKind;

/// The most words in any listed name.
pub(super) const LONGEST: usize = 2;

/// Names are separated by spaces; `_` stands for a space inside one.
const LISTS: [(EntityKind, &str); 6] = [
    (
        EntityKind::Weekday,
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday Mondays Tuesdays Wednesdays \
         Thursdays Fridays Saturdays Sundays",
    ),
    (
        EntityKind::Month,
        "January February March April May June July August September October November December \
         Jan Feb Aug Sept Oct Nov Dec",
    ),
    (
        EntityKind::Country,
        "America Argentina Australia Austria Belgium Brazil Britain Canada Chile China Cuba \
         Denmark Egypt England Finland France Germany Great_Britain Greece Holland Iceland India \
         Indonesia Iran Iraq Ireland Israel Italy Japan Kenya Korea Malaysia Mexico Nepal \
         New_Zealand Nigeria Norway Pakistan Peru Poland Portugal Russia Scotland Singapore \
         South_Africa South_Korea Spain Sweden Switzerland Thailand Turkey UK US USA \
         United_Kingdom United_States Vietnam Wales",
    ),
    (
        EntityKind::Nationality,
        "American Arabic Australian Brazilian British Canadian Chinese Danish Dutch Egyptian \
         English French German Greek Indian Irish Italian Japanese Korean Latin Mexican \
         Portuguese Russian Scottish Spanish Swedish Swiss Thai",
    ),
    (
        EntityKind::Place,
        "Alaska Amsterdam Athens Atlanta Beijing Berlin Boston Cairo California Cambridge Chicago \
         Dallas Denver Detroit Dublin Edinburgh Florida Guangzhou Hawaii Hong_Kong Houston \
         Las_Vegas Lisbon Liverpool London Los_Angeles Madrid Manchester Melbourne Miami Moscow \
         Nanjing New_York Ohio Oxford Paris Philadelphia Rome San_Francisco Seattle Shanghai \
         Sydney Texas Tokyo Toronto Vancouver Venice Vienna Washington",
    ),
    (
        EntityKind::Person,
        "Adam Alan Alex Alice Amanda Amy Andrew Andy Ann Anna Anne Barbara Ben Betty Bill Billy \
         Bob Bobby Brian Carol Cathy Charles Charlie Chris Cindy Clara Dan Daniel Dave David Emily \
         Emma Eric Frank Fred George Greg Harry Helen Henry Jack Jake James Jane Janet Jason Jeff \
         Jennifer Jenny Jerry Jessica Jill Jim Jimmy Joan Joe Joey John Johnny Julia Julie Karen \
         Kate Katie Kevin Kim Laura Lily Linda Lisa Lucy Maria Mark Martha Mary Matt Max Mia \
         Michael Mike Molly Nancy Nick Paul Peter Rachel Richard Robert Sally Sam Sara Sarah Simon \
         Steve Sue Susan Ted Thomas Tim Timmy Tina Todd Tom Tommy Tony William",
    ),
];

/// Returns the kind of `name`, which is spelled with its capitals.
pub(super) fn kind(name: &str) -> Option<EntityKind> {
    static KINDS: LazyLock<HashMap<String, EntityKind>> = LazyLock::new(|| {
        let entries = |&(kind, names): &(EntityKind, &'static str)| {
            names
                .split(' ')
                .map(move |name| (name.replace('_', " "), kind))
        };
        LISTS.iter().flat_map(entries).collect()
    });
    KINDS.get(name).copied()
}

/// Returns whether `word` announces a surname.
pub(super) fn is_title(word: &str) -> bool {
    matches!(
        word,
        "Mr" | "Mrs" | "Ms" | "Miss" | "Dr" | "Prof" | "Professor" | "President"
    )
}
