//! The files of `web/`, which are embedded in the binary.

#[derive(rust_embed::Embed)]
#[folder = "web/"]
struct Files;

pub fn bytes(path: &str) -> Vec<u8> {
    Files::get(path).map(|file| file.data.into_owned()).unwrap_or_default()
}

pub fn text(path: &str) -> String {
    String::from_utf8_lossy(&bytes(path)).into_owned()
}

/// The contents of the files under `folder` whose names end in `ending`, in the order of their names.
pub fn texts(folder: &str, ending: &str) -> Vec<String> {
    let mut paths: Vec<_> =
        Files::iter().filter(|path| path.starts_with(folder) && path.ends_with(ending)).collect();
    paths.sort();
    paths.iter().map(|path| text(path)).collect()
}

pub fn inline(modules: &[String]) -> String {
    hostproof_inline_js::inline(&Vec::from_iter(modules.iter().map(String::as_str)))
}
