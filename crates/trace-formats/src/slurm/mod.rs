//! What Slurm's commands print about a running cluster, and the arguments that make them print it.
//!
//! Each command must run with [`ENVIRONMENT`]. Fields are parted by a [`Delimiter`] that no job's
//! owner can know, so a name may hold any text.
//!
//! ```
//! use trace_formats::slurm::sprio;
//!
//! let priorities = sprio::read("7 1200 200 1000 0 0 0 0 0 0 \n")?;
//! assert_eq!((priorities[0].job, priorities[0].total, priorities[0].site_factor), (7, 1200, 200));
//! # Ok::<(), trace_formats::Error>(())
//! ```

pub mod accounting;
mod fields;
pub mod peaks;
pub mod sbatch;
pub mod scontrol;
mod settings;
pub mod sprio;
pub mod squeue;

pub use fields::Delimiter;
pub use settings::Settings;

/// The variables that make Slurm write Unix times, and read times as UTC.
pub const ENVIRONMENT: [(&str, &str); 2] = [("SLURM_TIME_FORMAT", "%s"), ("TZ", "UTC0")];

/// Whether a variable of this name can change what a command prints, so that it must be unset.
pub fn alters_output(variable: &str) -> bool {
    ["SQUEUE_", "SACCT_", "SACCTMGR_", "SPRIO_", "SCONTROL_", "SLURM_CLUSTERS"]
        .iter()
        .any(|prefix| variable.starts_with(prefix))
}
