//! What checks leave behind on a view, which decides whether the next scenario may use it.

use std::collections::BTreeSet;

use hostproof_fixtures::view::Fixture;

/// A kind of trace that checks leave on a view and its conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Trace {
    /// The view has sent requests to its server or to the host.
    Requests,
    /// The user has refused one of those requests, which the host may remember.
    Denial,
    /// The conversation has gone on.
    Talk,
    /// The view has left context for the model, or state for its next start.
    Context,
    /// The view's frame has changed its size or its place.
    Layout,
    /// The view is not the first of its conversation, or its tool did not end in the usual way.
    Unusual,
    /// The host has reason to distrust the view, or has shown another after it. Its bridge may be dead.
    Damage,
}

impl Trace {
    /// All that a view leaves when it behaves well and the user agrees to everything.
    pub const ORDINARY: &[Self] = &[Self::Requests, Self::Talk, Self::Context, Self::Layout];
    /// The same, when the user may also have refused something.
    pub const HARMLESS: &[Self] = &[Self::Requests, Self::Denial, Self::Talk, Self::Context, Self::Layout];
    pub const ANY: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

/// A view that scenarios share, and the traces on it.
#[derive(Debug, Clone, PartialEq)]
pub struct Shared {
    pub fixture: Fixture,
    pub traces: BTreeSet<Trace>,
}
