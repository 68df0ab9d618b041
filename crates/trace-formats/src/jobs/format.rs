use std::fmt;

/// A format of job logs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The Standard Workload Format.
    #[default]
    Swf,
    /// The Grid Workload Format, or its CSV export.
    Gwf,
    /// The output of Slurm's `sacct`.
    Sacct,
    /// Any other table with named columns.
    Csv,
    /// An accounting log of PBS or Torque.
    Pbs,
    /// The jobs that `sacct --json`, `squeue --json` or slurmrestd gives.
    SlurmJson,
    /// Nextflow's trace file, raw or human-readable.
    Nextflow,
    /// The accounting file of Grid Engine.
    GridEngine,
    /// LSF's `lsb.acct`.
    Lsf,
    /// Whole runs of workflows in WfFormat, whose tasks are the jobs.
    WfFormat,
}

impl Format {
    /// What people call it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Swf => "SWF",
            Self::Gwf => "GWF",
            Self::Sacct => "sacct",
            Self::Csv => "CSV",
            Self::Pbs => "PBS",
            Self::SlurmJson => "Slurm JSON",
            Self::Nextflow => "Nextflow",
            Self::GridEngine => "Grid Engine",
            Self::Lsf => "LSF",
            Self::WfFormat => "WfFormat",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
