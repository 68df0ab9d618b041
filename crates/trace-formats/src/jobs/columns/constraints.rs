//! A job's constraints, from the columns of sacct that have them.

use predict_core::jobs::{Constraints, Label, Submission};

use super::cells::Cells;
use crate::jobs::Field;
use crate::slurm_values::licences;

/// The options of `sbatch`, `salloc` and `srun` that take no value, or one only after `=`.
const FLAGS: &str = "-H -h -k -O -Q -s -V -v -W -l -u -E -X -Z -I -K --contiguous --exclusive --get-user-env --hold \
    --ignore-pbs --immediate --label --nice --no-kill --no-requeue --no-shell --overcommit --overlap --oversubscribe \
    --parsable --propagate --pty --quiet --reboot --requeue --spread-job --test-only --unbuffered --use-min-nodes \
    --verbose --wait --x11";

impl Cells<'_> {
    /// What cannot be read, or is not modelled, is left out: the job ran, whatever it asked for.
    #[inline(never)]
    pub(super) fn with_constraints(self, mut job: Submission) -> Submission {
        let mut constraints = Constraints::default();
        let mut partitions = self.text(Field::Queue);
        let (mut features, mut held) = (self.text(Field::Features), self.text(Field::Licences));
        let mut reservation = self.text(Field::Reservation);
        for (option, value) in options(self.text(Field::SubmitLine)) {
            match option {
                // A value with a slash names a file of nodes.
                "-w" | "--nodelist" if !value.contains('/') => {
                    constraints.named_nodes = value.into()
                }
                "-x" | "--exclude" if !value.contains('/') => {
                    constraints.excluded_nodes = value.into()
                }
                "-a" | "--array" => {
                    constraints.array_limit =
                        value.split_once('%').and_then(|(_, most)| most.parse().ok())
                }
                "-p" | "--partition" if value.contains(',') => partitions = value,
                "-C" | "--constraint" if features.is_empty() => features = value,
                "-L" | "--licenses" if held.is_empty() => held = value,
                "--reservation" if reservation.is_empty() => reservation = value,
                "--exclusive" if value.is_empty() => job = job.with_exclusive(true),
                _ => {}
            }
        }
        constraints.features = features.parse().unwrap_or_default();
        let named = |(name, count)| (Label::new(name), count);
        constraints.licences = licences(held).unwrap_or_default().into_iter().map(named).collect();
        constraints.reservation = (!reservation.is_empty()).then(|| Label::new(reservation));
        if partitions.contains(',') {
            let labels = partitions.split(',').map(Label::new);
            constraints.other_partitions =
                labels.filter(|&label| Some(label) != job.queue).collect();
        }
        job.with_constraints(constraints)
    }
}

/// The options of a command line with their values, up to the script or the program that it runs.
fn options(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut words = line.split_ascii_whitespace().skip(1);
    let next = move || {
        let word =
            words.next().filter(|word| word.starts_with('-') && !word.starts_with("--wrap"))?;
        match word.strip_prefix("--") {
            Some(_) if let Some(pair) = word.split_once('=') => Some(pair),
            None if word.len() > 2 => word.split_at_checked(2),
            _ if FLAGS.split_ascii_whitespace().any(|flag| flag == word) => Some((word, "")),
            _ => Some((word, words.next()?)),
        }
    };
    std::iter::from_fn(next).fuse()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_end_at_the_script() {
        let line = "sbatch --hold -wn1 -x n2 --array=1-9%2 --time 5 job.sh -w n3";
        let expected =
            [("--hold", ""), ("-w", "n1"), ("-x", "n2"), ("--array", "1-9%2"), ("--time", "5")];
        assert_eq!(Vec::from_iter(options(line)), expected);
        assert_eq!(options("sbatch --wrap sleep -w n1").count(), 0);
    }
}
