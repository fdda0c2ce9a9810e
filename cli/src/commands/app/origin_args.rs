//! The options that open external origins to an app's views.

use std::path::PathBuf;

use hostproof_harness::app::is_loopback;
use hostproof_harness::rig::Openings;
use url::Url;

#[derive(clap::Args)]
pub struct OriginArgs {
    /// Answer the views' requests to an origin from a folder (repeatable)
    #[arg(long, value_name = "ORIGIN=DIR", value_parser = parse_served)]
    serve: Vec<(Url, PathBuf)>,
    /// Let the views' requests to an origin through to the network (repeatable). The report records it
    #[arg(long, value_name = "ORIGIN", value_parser = parse_origin, conflicts_with = "isolate")]
    allow: Vec<Url>,
}

fn parse_origin(text: &str) -> Result<Url, String> {
    let is_origin =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.as_str() == format!("{}/", named(url));
    let origin = Url::parse(text).ok().filter(is_origin).filter(|_| !text.contains('*'));
    origin.ok_or_else(|| {
        "give one origin, with its scheme and no path or wildcard, like https://cdn.example.com".into()
    })
}

fn parse_served(text: &str) -> Result<(Url, PathBuf), String> {
    let (origin, folder) =
        text.split_once('=').ok_or("write it as ORIGIN=DIR, like https://cdn.example.com=vendor")?;
    let origin = parse_origin(origin)?;
    if is_loopback(&origin) {
        return Err(
            "the browser goes straight to an address of this machine, so start a server there instead".into(),
        );
    }
    let folder = PathBuf::from(folder);
    if folder.is_dir() {
        Ok((origin, folder))
    } else {
        Err(format!("there is no folder {}", folder.display()))
    }
}

fn named(origin: &Url) -> String {
    origin.origin().ascii_serialization()
}

impl OriginArgs {
    pub fn openings(&self) -> Openings {
        Openings { served: self.serve.clone(), allowed: self.allow.clone() }
    }

    /// For the report.
    pub fn notes(&self) -> Vec<String> {
        let served = self
            .serve
            .iter()
            .map(|(origin, folder)| format!("{} was answered from {}", named(origin), folder.display()));
        let allowed = self
            .allow
            .iter()
            .map(|origin| format!("requests to {} were let through to the network", named(origin)));
        served.chain(allowed).collect()
    }

    pub fn words(&self) -> Vec<String> {
        let served = self
            .serve
            .iter()
            .map(|(origin, folder)| ["--serve".into(), format!("{}={}", named(origin), folder.display())]);
        served.chain(self.allow.iter().map(|origin| ["--allow".into(), named(origin)])).flatten().collect()
    }
}
