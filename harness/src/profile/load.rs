//! Finds a profile by name or path, and turns it into a checked [`Profile`].

use std::path::{Path, PathBuf};

use hostproof_evidence::text::{nearest, quoted};
use hostproof_fixtures::profiles as built_in;
use sha2::{Digest, Sha256};

use super::Lock;
use super::{Document, Profile, ProfileError, Review, vars};

const FILE_NAME: &str = "profile.toml";

#[derive(Debug, Clone)]
pub struct Loaded {
    /// With its variables final, and without the parts whose `when` is false.
    pub profile: Profile,
    /// Where relative paths start. For a built-in profile, a copy of its folder in the cache.
    pub dir: PathBuf,
    /// The name or path, as the user gave it.
    pub origin: String,
    /// The profile's own file, in `dir`.
    pub file: PathBuf,
    /// With plain line ends.
    pub text: String,
    /// Of that text.
    pub sha256: String,
    /// The lock beside the profile, which is known to fit it.
    pub lock: Option<Lock>,
}

/// Loads a built-in profile, a file, or the `profile.toml` of a folder. A built-in name wins: `./NAME` is the path.
pub fn load(name_or_path: &str, set: &[(String, String)]) -> Result<Loaded, ProfileError> {
    let loaded = Loaded::without_lock(name_or_path, set)?;
    let path = Lock::path_for(&loaded.file);
    let lock = Lock::read(&path, &loaded.profile).map_err(|cause| {
        let settings = if set.is_empty() { "" } else { " with the same --set values" };
        ProfileError(format!(
            "cannot use the lock {}: {cause:#}\nRun `hostproof lock --host {name_or_path}`{settings} to write it again.",
            path.display()
        ))
    })?;
    Ok(Loaded { lock, ..loaded })
}

impl Loaded {
    /// For a profile that is in no file.
    pub(crate) fn of(profile: Profile) -> Self {
        let (dir, origin, file, text, sha256, lock) = Default::default();
        Self { profile, dir, origin, file, text, sha256, lock }
    }

    /// Like [`load`], for the commands that must work while the lock is out of date.
    pub fn without_lock(name_or_path: &str, set: &[(String, String)]) -> Result<Self, ProfileError> {
        Self::find(name_or_path, set, true)
    }

    /// Like [`Self::without_lock`], for the command that writes patches. Their folder need not exist yet.
    pub fn without_patches(name_or_path: &str, set: &[(String, String)]) -> Result<Self, ProfileError> {
        Self::find(name_or_path, set, false)
    }

    fn find(name_or_path: &str, set: &[(String, String)], needs_patches: bool) -> Result<Self, ProfileError> {
        let built_in_text = built_in::text(name_or_path);
        let (document, dir, file) = match &built_in_text {
            Some(text) => {
                let dir = crate::cache::unpack(name_or_path, &built_in::files(name_or_path))
                    .map_err(|error| ProfileError(format!("{error:#}")))?;
                let file = dir.join(FILE_NAME);
                (Document::new(&file.display().to_string(), text), dir, file)
            }
            None => read(name_or_path)?,
        };
        let profile = parse(&document, needs_patches.then_some(&dir), set)?;
        let text = document.text().to_owned();
        let sha256 = format!("{:x}", Sha256::digest(&text));
        Ok(Self { profile, dir, origin: name_or_path.to_owned(), file, text, sha256, lock: None })
    }

    pub fn is_built_in(&self) -> bool {
        built_in::text(&self.origin).is_some()
    }
}

pub(super) fn parse(
    document: &Document,
    dir: Option<&Path>,
    set: &[(String, String)],
) -> Result<Profile, ProfileError> {
    let mut review = Review::of(document)?;
    vars::settle(&mut review, set)?;
    let mut profile = review.deserialize()?;
    review.sources(&profile, dir);
    review.profile(&mut profile);
    review.finish()?;
    Ok(Profile { unset_variables: review.unset_variables, ..profile })
}

fn read(given: &str) -> Result<(Document, PathBuf, PathBuf), ProfileError> {
    let path = Path::new(given);
    let path = if path.is_dir() { path.join(FILE_NAME) } else { path.to_owned() };
    if !path.exists() && !given.contains(['/', '.']) {
        return Err(unknown_host(given));
    }
    let document = Document::read(&path)?;
    let dir = path.parent().filter(|dir| *dir != Path::new("")).unwrap_or(Path::new("."));
    let dir = dir
        .canonicalize()
        .map_err(|error| ProfileError(format!("cannot open {}: {error}", dir.display())))?;
    let file = dir.join(path.file_name().unwrap_or_default());
    Ok((document, dir, file))
}

fn unknown_host(given: &str) -> ProfileError {
    let names = built_in::names();
    let guess = nearest(given, names.iter().map(String::as_str))
        .map(|name| format!(" Did you mean `{name}`?"))
        .unwrap_or_default();
    ProfileError(format!(
        "unknown host `{given}`.{guess}\nThe built-in hosts are {}.\n\
         For your own, give the path of its profile; `hostproof init` writes one.",
        quoted(&names)
    ))
}

/// Parses the `KEY=VALUE` of `--set`, as a clap value parser.
pub fn parse_setting(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
