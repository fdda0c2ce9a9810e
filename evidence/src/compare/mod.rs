//! Several runs side by side, or joined into one.

mod diff;
mod diff_page;
mod matrix;
mod merge;
mod repeat;
#[cfg(test)]
mod tests;

pub use diff::Diff;
pub use matrix::Matrix;
pub use merge::Shards;
pub use repeat::fold_repeats;
