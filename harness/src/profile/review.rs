//! A document under review, with what is learnt while its templates are tried.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};

use hostproof_evidence::document::{self, Document, DocumentError};

/// The rules for profiles and for steps are methods of this type.
pub struct Review<'a> {
    inner: document::Review<'a>,
    /// The user's variables that a template cannot do without, and that are not set.
    pub(super) unset_variables: BTreeSet<String>,
    /// After one template has run into a limit, no other is tried, since each might take as long.
    pub(super) has_passed_a_limit: bool,
}

impl<'a> Review<'a> {
    pub fn of(document: &'a Document) -> Result<Self, DocumentError> {
        Ok(Self { inner: document.review()?, unset_variables: BTreeSet::new(), has_passed_a_limit: false })
    }
}

impl<'a> Deref for Review<'a> {
    type Target = document::Review<'a>;

    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl DerefMut for Review<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.inner
    }
}
