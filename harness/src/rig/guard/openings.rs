//! The external origins that a user has opened for an app's views.

use std::path::PathBuf;

use url::Url;

use crate::profile::Stub;

#[derive(Clone, Default)]
pub struct Openings {
    /// Origins that are answered from a folder.
    pub served: Vec<(Url, PathBuf)>,
    /// Origins whose requests go to the network.
    pub allowed: Vec<Url>,
}

impl Openings {
    pub(super) fn stubs(&self) -> impl Iterator<Item = Stub> {
        self.served.iter().map(|(origin, folder)| Stub {
            url: origin.to_string(),
            folder: Some(folder.to_string_lossy().into()),
            ..Stub::default()
        })
    }

    pub(super) fn allows(&self, url: &Url) -> bool {
        self.allowed.iter().any(|allowed| allowed.origin() == url.origin())
    }

    pub(super) fn has_host(&self, host: &str) -> bool {
        let origins = self.served.iter().map(|(origin, _)| origin).chain(&self.allowed);
        origins.filter_map(Url::host_str).any(|known| known == host)
    }
}
