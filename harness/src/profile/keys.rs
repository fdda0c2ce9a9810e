//! The names of keys, as a `press` step writes them.

use anyhow::{Result, bail};
use fantoccini::key::Key;

const NAMED: &[(&str, Key)] = &[
    // WebDriver's `Enter` is the one on the number pad.
    ("Enter", Key::Return),
    ("Escape", Key::Escape),
    ("Tab", Key::Tab),
    ("Space", Key::Space),
    ("Backspace", Key::Backspace),
    ("Delete", Key::Delete),
    ("Insert", Key::Insert),
    ("Home", Key::Home),
    ("End", Key::End),
    ("PageUp", Key::PageUp),
    ("PageDown", Key::PageDown),
    ("ArrowUp", Key::Up),
    ("ArrowDown", Key::Down),
    ("ArrowLeft", Key::Left),
    ("ArrowRight", Key::Right),
    ("Control", Key::Control),
    ("Ctrl", Key::Control),
    ("Shift", Key::Shift),
    ("Alt", Key::Alt),
    ("Meta", Key::Meta),
];

/// The keys of a chord such as `Control+Shift+P`, in WebDriver's code.
pub fn parse_chord(chord: &str) -> Result<Vec<char>> {
    let names: Vec<&str> = match chord.strip_suffix("++") {
        Some(modifiers) => modifiers.split('+').chain(["+"]).collect(),
        None if chord == "+" => vec!["+"],
        None => chord.split('+').collect(),
    };
    let keys = names.iter().map(|name| key(name)).collect::<Result<Vec<_>>>()?;
    // In `Control+A` the capital only names the key. Sent as it is, it would add Shift.
    Ok(if keys.len() > 1 { keys.iter().map(char::to_ascii_lowercase).collect() } else { keys })
}

fn key(name: &str) -> Result<char> {
    if let Ok(single) = name.parse() {
        return Ok(single);
    }
    if let Some((_, key)) = NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return Ok((*key).into());
    }
    if let Some(number @ 1..=12) = name.strip_prefix(['F', 'f']).and_then(|number| number.parse::<u32>().ok())
        && let Some(key) = char::from_u32(u32::from(char::from(Key::F1)) + number - 1)
    {
        return Ok(key);
    }
    let known: Vec<_> = NAMED.iter().map(|(name, _)| *name).collect();
    bail!(
        "{name:?} is not a key. Use one character, F1 to F12, or one of {}, joined with +",
        known.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Enter", "\u{e006}")]
    #[case("A", "A")]
    #[case("ctrl+Shift+P", "\u{e009}\u{e008}p")]
    #[case("Control++", "\u{e009}+")]
    #[case("F12", "\u{e03c}")]
    fn chords(#[case] chord: &str, #[case] keys: &str) {
        assert_eq!(String::from_iter(parse_chord(chord).unwrap()), keys);
    }

    #[rstest]
    fn unknown_keys_are_refused(#[values("", "Entr", "Control+", "F13")] chord: &str) {
        assert!(parse_chord(chord).unwrap_err().to_string().contains("is not a key"));
    }
}
