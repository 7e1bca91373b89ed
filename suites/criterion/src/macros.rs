//! The macros that give a bench its `main`.

/// Defines a function that hands one [`Criterion`](crate::Criterion) to each of some functions.
#[macro_export]
macro_rules! criterion_group {
    ($group:ident, $($function:path),+ $(,)*) => {
        $crate::criterion_group!(
            name = $group; config = $crate::Criterion::default(); targets = $($function),+
        );
    };
    (name = $group:ident; config = $settings:expr; targets = $($function:path),+ $(,)*) => {
        /// A group of benchmarks.
        pub fn $group() {
            let harness: &mut $crate::Criterion<_> = &mut { $settings };
            $($function(&mut *harness);)+
        }
    };
}

/// Defines a `main` that calls each group.
#[macro_export]
macro_rules! criterion_main {
    ($($group:path),+ $(,)*) => {
        fn main() {
            $($group();)+
        }
    };
}
