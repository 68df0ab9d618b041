//! The memory and the processor time that a job or a step used.

use predict_core::jobs::{Outcome, Seconds, Status};

use super::cells::Cells;
use crate::Error;
use crate::jobs::Field;
use crate::slurm_values::{self as slurm, entries};
use crate::table::Notation;

/// What a job or a step used.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Usage {
    pub(super) peak_memory: Option<u64>,
    pub(super) cpu_time: Option<Seconds>,
}

/// The columns that say more of what was used than the fields do.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct UsageColumns {
    /// Whether the peak is Slurm's `MaxRSS`, which is that of a step's largest task.
    pub(super) is_peak_of_task: bool,
    /// `NTasks`, `AveRSS` and `TRESUsageInTot`.
    pub(super) tasks: Option<usize>,
    pub(super) mean_peak: Option<usize>,
    pub(super) totals: Option<usize>,
    /// Nextflow's `%cpu`.
    pub(super) cpu_percent: Option<usize>,
}

impl UsageColumns {
    /// Whether the peak of a step with several tasks is known only for one of them.
    pub(super) fn lacks_tasks(self) -> bool {
        self.is_peak_of_task && self.tasks.is_none() && self.totals.is_none()
    }
}

impl Usage {
    #[inline]
    pub(super) fn give_to(self, outcome: &mut Outcome) {
        if self != Self::default() {
            let mut used = std::mem::replace(outcome, Outcome::new(Seconds::ZERO, Status::Unknown));
            if let Some(bytes) = self.peak_memory {
                used = used.with_peak_memory(bytes);
            }
            if let Some(time) = self.cpu_time {
                used = used.with_cpu_time(time);
            }
            *outcome = used;
        }
    }
}

impl Cells<'_> {
    #[inline(always)]
    pub(super) fn usage(self, notation: &mut Notation) -> Result<Usage, Error> {
        let peak =
            self.optional(Field::PeakMemory, |cells, field| cells.memory(field, notation))?;
        let mut peak = peak.map(|(bytes, _)| bytes);
        if self.header.usage.tasks.or(self.header.usage.totals).is_some() {
            peak = self.peak_of_all_tasks(peak, notation);
        }
        let cpu_time =
            self.optional(Field::CpuTime, |cells, field| cells.duration(field, notation))?;
        // Slurm writes 0 where nothing was measured.
        let cpu_time = cpu_time.filter(|&time| time > Seconds::ZERO);
        Ok(Usage { peak_memory: peak.map(|bytes| bytes as u64), cpu_time })
    }

    /// The sum of the tasks' peaks or, where only the `largest` is known, the most that it can be.
    #[inline(never)]
    fn peak_of_all_tasks(self, largest: Option<f64>, notation: &mut Notation) -> Option<f64> {
        let columns = self.header.usage;
        let text = |column: Option<usize>| column.map_or("", |column| self.row.text(column));
        let total = entries(text(columns.totals)).find(|&(name, _)| name == "mem");
        let total = total.and_then(|(_, amount)| slurm::scaled(amount, 1.0));
        if let Some(total) = total.filter(|&total| total > 0.0 && total < slurm::BOUNDLESS) {
            return Some(total);
        }
        let tasks = slurm::count(text(columns.tasks)).unwrap_or(1);
        let (largest, peak_column) = (largest?, self.header.column(Field::PeakMemory)?);
        let mean = self.memory_in(peak_column, text(columns.mean_peak), notation).ok().flatten();
        Some(slurm::peak_of_tasks(largest, mean.map(|(mean, _)| mean), tasks))
    }

    /// The processor time of a task that ran for `runtime`, from its `%cpu`.
    #[inline(never)]
    pub(super) fn cpu_time_by_share(self, runtime: Seconds) -> Option<Seconds> {
        let cell = self.row.text(self.header.usage.cpu_percent?).trim_end_matches(['%', ' ']);
        let percent: f64 = cell.parse().or_else(|_| cell.replace(',', ".").parse()).ok()?;
        Seconds::from_f64(runtime.as_f64() * percent / 100.0).filter(|&time| time > Seconds::ZERO)
    }
}
