//! From the names in an ICD to Rust identifiers.

use std::collections::{HashMap, HashSet};

/// Of every edition. `r#` would not do, since `self`, `super` and `crate` cannot have it.
const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield";

/// How words are joined.
#[derive(Clone, Copy)]
pub(crate) enum Case {
    /// `loop_1`, for fields and modules.
    Snake,
    /// `Loop1`, for types and variants.
    Camel,
}

/// One identifier for each of the `names` in a scope, none of them `reserved`.
///
/// Names that fold to the same identifier each get their exact spelling added. None of them keeps the short form,
/// so that adding a name to the ICD cannot turn a test to another element in silence.
pub(crate) fn identifiers(names: &[&str], case: Case, reserved: &[&str]) -> Vec<String> {
    let folded: Vec<_> = names.iter().map(|name| fold(name, case, reserved)).collect();
    let mut uses = HashMap::<&str, usize>::new();
    folded.iter().for_each(|short| *uses.entry(short).or_default() += 1);

    let mut taken = HashSet::new();
    let distinct = |(short, name): (&String, &&str)| {
        let mut identifier =
            if uses[&**short] == 1 { short.clone() } else { format!("{short}__{}", spell(name)) };
        while !taken.insert(identifier.clone()) {
            identifier.push('_');
        }
        identifier
    };
    folded.iter().zip(names).map(distinct).collect()
}

/// The identifier of a name that is alone in its scope.
pub(crate) fn fold(name: &str, case: Case, reserved: &[&str]) -> String {
    let words = words(name);
    let (mut identifier, before_digit) = match case {
        Case::Snake => (words.join("_"), '_'),
        Case::Camel => (words.iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect(), 'N'),
    };
    if identifier.starts_with(|c: char| c.is_ascii_digit()) {
        identifier.insert(0, before_digit);
    }
    while reserved.contains(&&*identifier) || KEYWORDS.split(' ').any(|keyword| keyword == identifier) {
        identifier.push('_');
    }
    identifier
}

/// At least one, in lower case ASCII: anyone can type that, and the compiler finds none of it confusable.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if previous.is_lowercase() && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(c);
        previous = c;
    }
    let ascii = deunicode::deunicode(&spaced).to_lowercase();
    let words = ascii.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = words.map(String::from).collect();
    if words.is_empty() { vec!["nameless".into()] } else { words }
}

/// The name as it is, with the hex code of each character that an identifier cannot have.
fn spell(name: &str) -> String {
    let spelt = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => c.to_string(),
        _ => format!("_{:x}_", u32::from(c)),
    };
    name.chars().map(spelt).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn names_fold_as_a_rust_programmer_would_write_them() {
        for (name, snake, camel) in [
            ("LOOP_1", "loop_1", "Loop1"),
            ("AFDX1", "afdx1", "Afdx1"),
            ("vl:100", "vl_100", "Vl100"),
            ("oilTemp", "oil_temp", "OilTemp"),
            (" Oil  temp. (L)", "oil_temp_l", "OilTempL"),
            ("TYPE", "type_", "Type"),
            ("SELF", "self_", "Self_"),
            ("28V", "_28v", "N28v"),
            ("Höhe", "hohe", "Hohe"),
            ("ДАВЛЕНИЕ", "davlenie", "Davlenie"),
            ("高度", "gao_du", "GaoDu"),
            ("_", "nameless", "Nameless"),
        ] {
            assert_eq!([Case::Snake, Case::Camel].map(|case| fold(name, case, &[])), [snake, camel]);
        }
    }

    #[test]
    fn no_name_in_a_clash_keeps_the_short_form() {
        let found = identifiers(&["SPEED", "speed", "A-B", "A_B", "MACH"], Case::Snake, &[]);
        assert_eq!(found, ["speed__SPEED", "speed__speed", "a_b__A_2d_B", "a_b__A_B", "mach"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn any_names_give_distinct_identifiers(
            names in prop::collection::hash_set("(-|_|2d|a|A|é|if|\\PC){0,4}", 1..40),
        ) {
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            // Modules and types share one scope.
            let all = [Case::Snake, Case::Camel].map(|case| identifiers(&names, case, &[])).concat();
            prop_assert_eq!(all.iter().collect::<HashSet<_>>().len(), 2 * names.len());
            for identifier in all {
                prop_assert!(identifier.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
                prop_assert!(!identifier.starts_with(|c: char| c.is_ascii_digit()));
                prop_assert!(!["", "_", "if"].contains(&&*identifier));
            }
        }
    }
}
