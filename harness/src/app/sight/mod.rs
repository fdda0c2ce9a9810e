//! What a user sees of a view: its pixels, its text and its layout.

mod audit;
mod look;
mod picture;

pub(super) use self::audit::audit;
pub use self::audit::{Breach, obtain_axe};
pub use self::look::{Facts, Look};
pub(super) use self::picture::Picture;
