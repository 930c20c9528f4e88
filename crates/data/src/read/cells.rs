//! Lists and objects that were written into one cell of a table.

use std::iter::Peekable;
use std::str::Chars;

use serde_json::Value;

use super::values::parse_json;

/// The list or object in a cell: JSON, or what Python and NumPy print.
pub(super) fn structure(cell: &str) -> Option<Value> {
    let cell = cell.trim();
    if !cell.starts_with(['[', '{']) {
        return None;
    }
    parse_json(cell)
        .ok()
        .or_else(|| parse_json(&python_as_json(cell)?).ok())
}

/// That, or else texts between line breaks or bars.
pub(super) fn list(cell: &str) -> Option<Value> {
    structure(cell).or_else(|| {
        let separator = ['\n', '|']
            .into_iter()
            .find(|&mark| cell.trim().contains(mark))?;
        Some(cell.trim().split(separator).map(str::trim).collect())
    })
}

/// NumPy leaves out commas, so all are dropped and put in afresh.
fn python_as_json(text: &str) -> Option<String> {
    let (mut json, mut rest) = (String::new(), text.chars().peekable());
    // For each open parenthesis, whether it is a tuple's and not a call's, such as `array(`.
    let mut tuples = Vec::new();
    while let Some(next) = rest.next() {
        let token = match next {
            '[' | '{' | ']' | '}' | ':' => next.into(),
            '\'' | '"' => Value::from(string(next, &mut rest)?).to_string(),
            '(' => {
                tuples.push(true);
                "[".into()
            }
            ')' => {
                if tuples.pop()? {
                    "]".into()
                } else {
                    continue;
                }
            }
            _ if next.is_whitespace() || next == ',' => continue,
            _ => {
                let more = std::iter::from_fn(|| {
                    rest.next_if(|&it| it.is_alphanumeric() || "._=<+-".contains(it))
                });
                match &*String::from_iter([next].into_iter().chain(more)) {
                    "None" | "nan" => "null".into(),
                    word @ ("True" | "False") => word.to_lowercase(),
                    "dtype=" => {
                        string(rest.next()?, &mut rest)?;
                        continue;
                    }
                    word if word.starts_with("dtype=") => continue,
                    _ if rest.next_if_eq(&'(').is_some() => {
                        tuples.push(false);
                        continue;
                    }
                    number => number.trim_end_matches('.').into(),
                }
            }
        };
        if !json.is_empty()
            && !json.ends_with(['[', '{', ':'])
            && !token.starts_with([']', '}', ':'])
        {
            json.push(',');
        }
        json += &token;
    }
    Some(json)
}

fn string(quote: char, rest: &mut Peekable<Chars>) -> Option<String> {
    let mut text = String::new();
    loop {
        let code = |rest: &mut Peekable<Chars>, digits| {
            char::from_u32(u32::from_str_radix(&String::from_iter(rest.take(digits)), 16).ok()?)
        };
        text.push(match rest.next()? {
            end if end == quote => return Some(text),
            '\\' => match rest.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => code(rest, 2)?,
                'u' => code(rest, 4)?,
                'U' => code(rest, 8)?,
                other => other,
            },
            other => other,
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_python_and_numpy_print_is_read() {
        assert_eq!(
            list(r#"['a, b', "it's", 'x\xa0\'']"#),
            Some(json!(["a, b", "it's", "x\u{a0}'"]))
        );
        assert_eq!(list("['a' 'b'\n 'c']"), Some(json!(["a", "b", "c"])));
        assert_eq!(
            list("[('a', 1.), ('b', None)]"),
            Some(json!([["a", 1], ["b", null]]))
        );
        assert_eq!(
            structure(
                "{'text': array(['Oslo'], dtype='<U4'), 'answer_start': array([17], dtype=int32)}"
            ),
            Some(json!({"text": ["Oslo"], "answer_start": [17]}))
        );
        assert_eq!(list("a | b"), Some(json!(["a", "b"])));
        assert_eq!([structure("[citation needed]"), list("['a")], [None, None]);
    }
}
