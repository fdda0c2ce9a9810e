//! Keeps secrets out of what a run's folder carries, and puts the reader's own values in their place.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use hostproof_evidence::redact::Redactor;
use regex::bytes::{Captures, Regex};

/// Stands for the password in a URL. Nobody's environment can supply it.
const PASSWORD: &str = "[hidden-password]";

static URL_PASSWORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(://[\w.%+-]*:)[\w.%+=~!*-]+@").ok());
static PRIVATE_KEY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\n)+[A-Za-z0-9+/]{4}").ok()
});

/// Whether a file or folder of this name usually holds secrets. Every hidden one counts, as `.env` and `.npmrc` do.
pub fn is_private_name(name: &str) -> bool {
    const PARTS: [&str; 7] = ["env", "envrc", "secret", "secrets", "credentials", "token", "tokens"];
    const ENDINGS: [&str; 6] = [".pem", ".key", ".p12", ".pfx", ".jks", ".keystore"];
    const CODE: [&str; 6] = [".js", ".mjs", ".cjs", ".ts", ".patch", ".diff"];
    let name = name.to_lowercase();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    name.starts_with('.')
        || ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|key| name.starts_with(key))
        || ends_in(&ENDINGS)
        || name.split(['.', '-', '_']).any(|part| PARTS.contains(&part)) && !ends_in(&CODE)
}

/// Hides the values of `pass_env` and the passwords in URLs, and nothing else: a carried file must stay usable.
pub struct Secrets {
    redactor: Redactor,
}

/// A file as it may be carried.
pub enum Screened {
    Same,
    Hidden(String),
    /// It has a secret for which no placeholder can stand.
    Refused,
}

impl Secrets {
    pub fn new(pass_env: &[String]) -> Self {
        let redactor = Redactor::default();
        for (name, value) in pass_env.iter().filter_map(|name| Some((name, std::env::var_os(name)?))) {
            redactor.hide(&value.to_string_lossy(), &placeholder(name));
        }
        Self { redactor }
    }

    pub fn hide(&self, text: &str) -> String {
        let text = self.redactor.apply(text);
        let Some(pattern) = URL_PASSWORD.as_ref() else { return text };
        let hide = |found: &Captures| [&found[1], PASSWORD.as_bytes(), b"@"].concat();
        String::from_utf8_lossy(&pattern.replace_all(text.as_bytes(), hide)).into_owned()
    }

    pub fn screen(&self, contents: &[u8]) -> Screened {
        if PRIVATE_KEY.as_ref().is_some_and(|key| key.is_match(contents)) {
            return Screened::Refused;
        }
        let text = String::from_utf8_lossy(contents);
        match self.hide(&text) {
            same if same == text => Screened::Same,
            hidden if text.as_bytes() == contents => Screened::Hidden(hidden),
            _ => Screened::Refused,
        }
    }
}

fn placeholder(name: &str) -> String {
    format!("[${name}]")
}

/// Replaces each `[$NAME]` with that variable of the environment.
pub fn restore(text: &str, pass_env: &[String]) -> Result<String> {
    pass_env.iter().filter(|name| text.contains(&placeholder(name))).try_fold(
        text.to_owned(),
        |text, name| {
            let value = std::env::var(name).ok();
            let value =
                value.with_context(|| format!("it had the value of {name}: set that in your environment"))?;
            Ok(text.replace(&placeholder(name), &value))
        },
    )
}

/// The same for a value of `--set`, in which `~/` stands for the home folder.
pub fn restore_setting(value: &str, pass_env: &[String]) -> Result<String> {
    ensure!(!value.contains(PASSWORD), "it had a password");
    let home = std::env::home_dir().unwrap_or_default().join("");
    restore(&value.replace("~/", &home.to_string_lossy()), pass_env)
}

pub fn has_password(text: &str) -> bool {
    text.contains(PASSWORD)
}
