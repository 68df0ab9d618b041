//! A cluster's description as TOML, and Slurm's own configuration.
//!
//! ```
//! use trace_formats::site::{self, SlurmConfig};
//!
//! let conf = "SelectType=select/cons_tres\n\
//!             NodeName=g[1-4] CPUs=32 RealMemory=256000 Gres=gpu:a100:4\n\
//!             PartitionName=gpu Nodes=ALL Default=YES\n";
//! let mut config = SlurmConfig::default();
//! config.add_conf("slurm.conf", conf.as_bytes(), &mut |_| Err(std::io::ErrorKind::NotFound.into()))?;
//!
//! let mut toml = Vec::new();
//! site::write(&mut toml, config.finish()?.site())?;
//! assert_eq!(site::read(&toml[..])?.procs(), 128);
//! # Ok::<(), trace_formats::Error>(())
//! ```

mod access;
mod config;
mod description;
mod hardware;
mod partitions;
mod reservations;
mod sacctmgr;
mod scheduling;
mod statements;

pub use access::{Access, Applicant};
pub use config::SlurmConfig;
pub use description::{MAX_DESCRIPTION_BYTES, read, write};
pub use statements::{Include, MAX_INCLUDES, MAX_STATEMENTS};
