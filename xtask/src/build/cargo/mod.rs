//! Has cargo make an image.

mod image;
mod invocation;
mod wrapper_build;

pub(super) use self::image::{finish, stripped};
pub(super) use self::invocation::{Cargo, is_users};
pub(super) use self::wrapper_build::build;
