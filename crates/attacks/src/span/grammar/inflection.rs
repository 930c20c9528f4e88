//! The forms of English verbs.

use crate::WordNet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Base,
    Third,
    Past,
    Participle,
    Gerund,
}

/// Irregular verbs are listed as `base:past`, with `:participle` where that differs. WordNet lists
/// irregular forms too, but does not say which is which, and omits those that equal the base.
const IRREGULAR: &str = "arise:arose:arisen awake:awoke:awoken bear:bore:borne beat:beat:beaten \
    begin:began:begun bend:bent bet:bet bid:bid bind:bound bite:bit:bitten bleed:bled \
    blow:blew:blown break:broke:broken breed:bred bring:brought build:built burst:burst buy:bought \
    cast:cast catch:caught choose:chose:chosen cling:clung come:came:come cost:cost creep:crept \
    cut:cut deal:dealt dig:dug do:did:done draw:drew:drawn drink:drank:drunk drive:drove:driven \
    eat:ate:eaten fall:fell:fallen feed:fed feel:felt fight:fought find:found flee:fled fling:flung \
    fly:flew:flown forbid:forbade:forbidden forget:forgot:forgotten forsake:forsook:forsaken \
    forgive:forgave:forgiven \
    freeze:froze:frozen get:got give:gave:given go:went:gone grind:ground grow:grew:grown hang:hung \
    have:had hear:heard hide:hid:hidden hit:hit hold:held hurt:hurt keep:kept kneel:knelt \
    know:knew:known lay:laid lead:led leave:left lend:lent let:let light:lit lose:lost make:made \
    mean:meant meet:met pay:paid put:put quit:quit read:read rid:rid ride:rode:ridden \
    ring:rang:rung rise:rose:risen run:ran:run say:said see:saw:seen seek:sought sell:sold \
    send:sent set:set shake:shook:shaken shed:shed shine:shone shoot:shot show:showed:shown \
    shrink:shrank:shrunk shut:shut sing:sang:sung sink:sank:sunk sit:sat slay:slew:slain \
    sleep:slept slide:slid speak:spoke:spoken speed:sped spend:spent spin:spun spit:spat \
    split:split spread:spread spring:sprang:sprung stand:stood steal:stole:stolen stick:stuck \
    sting:stung strike:struck strive:strove:striven swear:swore:sworn sweep:swept swim:swam:swum \
    swing:swung take:took:taken teach:taught tear:tore:torn tell:told think:thought \
    throw:threw:thrown thrust:thrust wake:woke:woken wear:wore:worn weave:wove:woven weep:wept \
    win:won wind:wound write:wrote:written";
const PREFIXES: [&str; 12] = [
    "", "be", "broad", "fore", "mis", "out", "over", "re", "un", "under", "up", "with",
];

/// Returns the given form of a verb. In a phrase such as `rule_out`, the first word is inflected.
pub(crate) fn inflect(lemma: &str, form: Form, wordnet: &WordNet) -> String {
    if let Some((verb, rest)) = lemma.split_once('_') {
        return format!(
            "{} {}",
            inflect(verb, form, wordnet),
            rest.replace('_', " ")
        );
    }
    let stem_of_y = (lemma.strip_suffix('y')).filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u']));
    match (form, stem_of_y) {
        (Form::Base, _) => lemma.to_owned(),
        (Form::Third, Some(stem)) => format!("{stem}ies"),
        (Form::Third, _) if lemma == "have" => "has".to_owned(),
        (Form::Third, _) => {
            let needs_e = ["s", "x", "z", "ch", "sh", "o"].map(|end| lemma.ends_with(end));
            format!(
                "{lemma}{}",
                if needs_e.contains(&true) { "es" } else { "s" }
            )
        }
        (Form::Gerund, _) => match (lemma.strip_suffix("ie"), lemma.strip_suffix('e')) {
            (Some(stem), _) => format!("{stem}ying"),
            (_, Some(stem)) if !stem.ends_with(['e', 'o', 'y']) => format!("{stem}ing"),
            _ => suffixed(lemma, "ing", wordnet),
        },
        _ => irregular(lemma, form).unwrap_or_else(|| match stem_of_y {
            Some(stem) => format!("{stem}ied"),
            None if lemma.ends_with('e') => format!("{lemma}d"),
            None => suffixed(lemma, "ed", wordnet),
        }),
    }
}

fn irregular(lemma: &str, form: Form) -> Option<String> {
    if matches!(lemma, "behave" | "relay") {
        return None;
    }
    IRREGULAR.split(' ').find_map(|entry| {
        let (base, forms) = entry.split_once(':')?;
        let prefix = lemma
            .strip_suffix(base)
            .filter(|it| PREFIXES.contains(it))?;
        let (past, participle) = forms.split_once(':').unwrap_or((forms, forms));
        let stem = if form == Form::Past { past } else { participle };
        Some(format!("{prefix}{stem}"))
    })
}

/// Returns whether the last letter doubles depends on stress, which only WordNet's exceptions tell.
fn suffixed(lemma: &str, suffix: &str, wordnet: &WordNet) -> String {
    let last = lemma
        .chars()
        .last()
        .map(|last| if last == 'c' { 'k' } else { last });
    last.map(|last| format!("{lemma}{last}{suffix}"))
        .filter(|doubled| wordnet.verbs().is_irregular_form(doubled, lemma))
        .unwrap_or_else(|| format!("{lemma}{suffix}"))
}
