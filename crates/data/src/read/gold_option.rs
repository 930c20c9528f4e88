//! Which option an answer names. An index, a letter and a text can look alike, so the whole file
//! has a say.
//!
//! An answer may come in a list of one. `NA` and `NaN` mean unlabelled, unless an option has that text.
//! In our own layout, twelve or more numbers without a 0 get a warning, and are errors if several are
//! also out of range.

use serde_json::Value;

use super::AnswerForm::{self, From0, From1, Letter, Text};
use super::columns::IN_OUR_LAYOUT;
use super::input::Cause;
use super::values::{Record, describe, number, whole_number};

const FORMS: [AnswerForm; 4] = [From0, From1, Letter, Text];
/// In our own layout, this many answers without a 0 are worth a word.
const SUSPICIOUS: usize = 12;
/// So is a 0 in fewer than one of this many.
const RARE: usize = 40;

pub(super) struct Votes {
    named: Option<AnswerForm>,
    /// How many answers make sense in each form; `None` if the file cannot be seen ahead.
    counts: Option<[usize; 4]>,
    has_zero: bool,
    has_warned: bool,
}

impl Votes {
    pub(super) fn new<'a>(
        named: Option<AnswerForm>,
        records: Option<impl Iterator<Item = &'a Record>>,
    ) -> Self {
        let mut has_zero = false;
        let count = |mut counts: [usize; 4], record: &Record| {
            for (count, form) in counts.iter_mut().zip(FORMS) {
                *count += usize::from(option(record, form).is_some());
            }
            has_zero |= option(record, From0) == Some(0);
            counts
        };
        let counts = records.map(|records| records.fold([0; 4], count));
        Self {
            named,
            counts,
            has_zero,
            has_warned: false,
        }
    }

    /// Makes the answer of a multiple-choice record an index from 0.
    pub(super) fn settle(
        &mut self,
        record: &mut Record,
        warnings: &mut Vec<Cause>,
    ) -> Result<(), Cause> {
        let (Some(Value::Array(options)), Some(answer)) =
            (record.get("options"), record.get("answer"))
        else {
            return Ok(());
        };
        let (count, shown) = (options.len(), describe(answer));
        let index = match self.named {
            None if answer.is_number() && record.contains_key(IN_OUR_LAYOUT) => return self.doubt_zero(warnings),
            // Many exports mark a row that has no agreed label with -1.
            _ if number(answer) == Some(-1.0) && option(record, Text).is_none() => None,
            Some(form) => Some(option(record, form).ok_or_else(|| {
                format!("the answer {shown} names none of the {count} options in the way that --answers says")
            })?),
            None => self.likeliest(record).map_err(|cause| format!("the answer {shown} {cause}"))?,
        };
        if let (None, Some([from_0, from_1, ..])) = (self.named, self.counts)
            && from_0 > from_1
            && RARE * (from_0 - from_1) < from_1
            && !std::mem::replace(&mut self.has_warned, true)
        {
            warnings.push("the answers are counted from 0, but hardly any is 0; if those are slips, give --answers from-1".into());
        }
        record.insert("answer".into(), index.into());
        Ok(())
    }

    /// Our own layout counts from 0, but a file that never uses 0 may not know that.
    fn doubt_zero(&mut self, warnings: &mut Vec<Cause>) -> Result<(), Cause> {
        let Some([from_0, from_1, ..]) = self
            .counts
            .filter(|counts| !self.has_zero && counts[1] >= SUSPICIOUS)
        else {
            return Ok(());
        };
        let doubt = "no answer of the file is 0; if they count from 1, give --answers from-1, and else --answers from-0";
        if from_1 > from_0 + 1 {
            return Err(doubt.into());
        }
        warnings.extend((!std::mem::replace(&mut self.has_warned, true)).then(|| doubt.into()));
        Ok(())
    }

    fn likeliest(&self, record: &Record) -> Result<Option<usize>, Cause> {
        let counts = self.counts.unwrap_or_default();
        // A file does not count in both ways.
        let is_possible = |place: &usize| *place > 1 || counts[*place] >= counts[1 - *place];
        let readings = (0..FORMS.len()).filter(is_possible);
        let readings: Vec<_> = readings
            .filter_map(|place| Some((counts[place], FORMS[place], option(record, FORMS[place])?)))
            .collect();
        let most = readings.iter().map(|reading| reading.0).max();
        let mut best = readings
            .into_iter()
            .filter(|reading| Some(reading.0) == most);
        let Some((_, form, index)) = best.next() else {
            return Err("is not the number, the letter or the text of an option, as the file's other answers are; --answers says how they are written".into());
        };
        match best.find(|other| other.2 != index) {
            None => Ok(Some(index)),
            Some(_) if self.counts.is_none() => Ok(None),
            Some((_, other, _)) => {
                let [(one, its_flag), (another, other_flag)] = [form, other].map(in_words);
                Err(format!(
                    "could be {one} or {another}; give --answers {its_flag} or --answers {other_flag}"
                ))
            }
        }
    }
}

fn in_words(form: AnswerForm) -> (&'static str, &'static str) {
    match form {
        From0 => ("counted from 0", "from-0"),
        From1 => ("counted from 1", "from-1"),
        Letter => ("a letter", "letter"),
        Text => ("an option's text", "text"),
    }
}

/// The option that a record's answer names, if it is read in this form.
fn option(record: &Record, form: AnswerForm) -> Option<usize> {
    let (options, answer) = (record.get("options")?.as_array()?, record.get("answer")?);
    let text = |value: &Value| {
        value
            .as_str()
            .map_or(value.to_string(), |text| text.trim().into())
    };
    let index = match form {
        From0 => whole_number(&number(answer)?.into())?,
        From1 => whole_number(&number(answer)?.into())?.checked_sub(1)?,
        Letter => match text(answer)
            .trim_matches(['(', ')', '.'])
            .to_ascii_uppercase()
            .as_bytes()
        {
            &[letter @ b'A'..=b'Z'] => usize::from(letter - b'A'),
            _ => return None,
        },
        Text => {
            let (wanted, value) = (text(answer), number(answer));
            let is_alike = |option: &Value| {
                text(option).to_lowercase() == wanted.to_lowercase()
                    || (value.is_some() && number(option) == value)
            };
            let exact = options.iter().position(|option| text(option) == wanted);
            exact.or_else(|| options.iter().position(is_alike))?
        }
    };
    (index < options.len()).then_some(index)
}
