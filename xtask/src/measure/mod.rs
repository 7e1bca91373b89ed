//! From images to samples. For each target it is a loop: sample, judge, sample more.

mod all_targets;
mod budget;
mod calm_window;
mod digests;
mod footprint;
mod from_model;
mod from_protocol;
mod hang;
mod inspection;
mod listing;
mod mode;
mod own_loop;
mod point_record;
mod profiles;
mod program;
mod provenance;
mod run_folder;
mod run_record;
mod scheduled_point;
mod scheduler;
mod size_history;
mod sizing;
mod steadiness;
#[cfg(test)]
mod tests;
mod throughput;
mod worker;
mod worker_pool;

pub use all_targets::{Measured, measure};
pub use listing::list_points;
pub use program::measure_program;
pub use provenance::new_run;
pub use run_folder::{RESULTS_FOLDER, RunFolder, make_results_folder};
pub use worker::{JobResult, RunningWorker};
