//! Rows as text: for a person at a terminal, for a pull request, and for other programs.

pub(crate) mod changes;
mod closing_summary;
mod comment;
mod document;
mod format;
pub(crate) mod limits;
pub(crate) mod notes;
mod profile;
mod rows;
mod sheet;
pub(crate) mod side_by_side;
mod summary;

pub use changes::{render_changes, render_conclusion, render_moved};
pub use closing_summary::{SUMMARY_LINES, closing_summary};
pub use comment::{Review, comment};
pub use format::Format;
pub use limits::render_limits;
pub use profile::{
    ProfiledPoint, render_callgrind, render_folded, render_folded_changes, render_profile_changes,
    render_profiles,
};
pub use rows::{render, render_findings, render_with_changes};
pub use summary::summary;
