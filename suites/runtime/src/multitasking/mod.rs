//! What Linux and a porting layer have in common: other work on the chip, timers and several cores.

mod c_api;
pub mod calm;
pub mod pairs;
pub mod rate;
pub mod sections_api;
pub mod smt;
pub mod stack;
