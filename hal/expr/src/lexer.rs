//! From text to tokens.

use avbus_icd::{Reason, Refusal, Value};

/// Longer ones first, so that `<=` is not read as `<`.
const SYMBOLS: [&str; 14] = ["==", "!=", "<=", ">=", "<", ">", "+", "-", "*", "/", "%", "(", ")", ","];
const KEYWORDS: [&str; 5] = ["and", "or", "not", "true", "false"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token<'a> {
    /// An operator, a bracket or a keyword.
    Symbol(&'a str),
    /// A path, a function, a status or a name from `values`.
    Name(&'a str),
    Number(Value),
    Text(&'a str),
}

/// Splits `text` into tokens, each with the text that it came from.
pub(crate) fn tokens(text: &str) -> Result<Vec<(Token<'_>, &str)>, Refusal> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (token, length) = next_token(rest)?;
        tokens.push((token, &rest[..length]));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn next_token(text: &str) -> Result<(Token<'_>, usize), Refusal> {
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Ok((Token::Symbol(symbol), symbol.len()));
    }
    let first = text.chars().next().unwrap_or_default();
    if first == '"' || first == '`' {
        let unclosed = || Refusal::new(Reason::Syntax, format!("the {first} is never closed")).blame(text);
        let (inside, _) = text[1..].split_once(first).ok_or_else(unclosed)?;
        return Ok((if first == '"' { Token::Text(inside) } else { Token::Name(inside) }, inside.len() + 2));
    }

    let word = leading_word(text);
    // `1e-3` and `no-data` go on past a sign.
    let longer = text[word.len()..]
        .strip_prefix(['-', '+'])
        .map(|tail| &text[..word.len() + 1 + leading_word(tail).len()]);
    let number = |word| Some((Token::Number(Value::parse_number(word)?), word.len()));
    if let Some(number) = number(word).or(longer.and_then(number)) {
        return Ok(number);
    }
    match word {
        "" => Err(stray(first)),
        _ if KEYWORDS.contains(&word) => Ok((Token::Symbol(word), word.len())),
        _ => {
            let name = longer.filter(|longer| longer.eq_ignore_ascii_case("no-data")).unwrap_or(word);
            Ok((Token::Name(name), name.len()))
        }
    }
}

fn leading_word(text: &str) -> &str {
    text.split(|c: char| !(c.is_alphanumeric() || "_./".contains(c))).next().unwrap_or_default()
}

fn stray(character: char) -> Refusal {
    let hint = match character {
        '=' => "compare with `==`",
        '&' => "write `and`",
        '|' => "write `or`",
        '!' => "write `not`",
        _ => "text goes in \"double quotes\", and a name with such a character in `backticks`",
    };
    let message = format!("`{}` has no meaning in an expression", character.escape_debug());
    Refusal::new(Reason::Syntax, message).hint(hint).blame(character)
}
