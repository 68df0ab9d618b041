//! The discrete kind's model of the services: a table for each over its parents' bins.

mod binning;
mod layout;
mod shape;

pub(crate) use binning::Binning;
pub use binning::Bins;
pub(crate) use layout::Layout;

use crate::discrete::{DiscreteNetwork, DiscreteNode};
use crate::error::check_memory;
use crate::math::{ln, normalise, normalise_ln};
use crate::parallel::map_range;
use crate::random::{Random, locate};
use crate::{Dag, MEMORY_LIMIT, Result};

/// Each row of a table starts with this many imagined cases, spread as the variable is overall.
const PRIOR_CASES: f64 = 2.0;
/// Rounds of stochastic EM that are discarded, and rounds that are then averaged.
const WARM_UP_ROUNDS: usize = 15;
const AVERAGED_ROUNDS: usize = 15;

pub(crate) fn increases(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite()) && values.is_sorted_by(|a, b| a < b)
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BinnedNetwork {
    pub(crate) dag: Dag,
    pub(crate) binnings: Vec<Binning>,
    pub(crate) children: Vec<Vec<usize>>,
    pub(crate) layouts: Vec<Layout>,
    pub(crate) tables: Vec<Vec<f64>>,
}

impl BinnedNetwork {
    /// A network that has no tables yet.
    pub(crate) fn outline(dag: &Dag, binnings: &[Binning]) -> Result<Self> {
        let layout = |variable| {
            Layout::new(dag.family(variable).into_iter().map(|member| &binnings[member].edges))
        };
        let layouts: Vec<_> = (0..dag.len()).map(layout).collect();
        let entries = layouts.iter().map(|layout| layout.entries() as f64).sum();
        check_memory(entries, MEMORY_LIMIT, "use fewer bins", || {
            "the services' tables".to_owned()
        })?;
        Ok(Self {
            dag: dag.clone(),
            binnings: binnings.to_vec(),
            children: dag.children(),
            layouts,
            tables: Vec::new(),
        })
    }

    pub(crate) fn set_counts(&mut self, mut counts: Vec<Vec<f64>>) {
        for (table, binning) in counts.iter_mut().zip(&self.binnings) {
            for row in table.chunks_mut(binning.len()) {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(bin, count)| *count += PRIOR_CASES * binning.share(bin));
                normalise(row);
            }
        }
        self.tables = counts;
    }

    /// Learns the tables. Missing values are used by stochastic EM, which needs no junction tree.
    pub(crate) fn fit(&mut self, columns: &[&[f64]]) {
        self.set_counts(self.count(columns));
        let has_gaps = |&row: &usize| columns.iter().any(|column| column[row].is_nan());
        let gapped: Vec<_> = (0..columns[0].len()).filter(has_gaps).collect();
        if gapped.is_empty() {
            return;
        }
        let mut filled: Vec<_> = columns.iter().map(|column| column.to_vec()).collect();
        let mut average: Vec<_> =
            self.layouts.iter().map(|layout| vec![0.0; layout.entries()]).collect();
        let mut random = Random::new(0, 0);
        for round in 0..WARM_UP_ROUNDS + AVERAGED_ROUNDS {
            gapped.iter().for_each(|&row| self.refill(columns, &mut filled, row, &mut random));
            let counts = self.count(&filled.iter().map(Vec::as_slice).collect::<Vec<_>>());
            if round >= WARM_UP_ROUNDS {
                let pairs = average.iter_mut().flatten().zip(counts.iter().flatten());
                pairs.for_each(|(mean, count)| *mean += count / AVERAGED_ROUNDS as f64);
            }
            self.set_counts(counts);
        }
        self.set_counts(average);
    }

    /// Draws each missing value of a row afresh: from its parents the first time, and then from all
    /// its neighbours.
    fn refill(&self, columns: &[&[f64]], filled: &mut [Vec<f64>], row: usize, random: &mut Random) {
        let mut values: Vec<_> = filled.iter().map(|column| column[row]).collect();
        for &variable in
            self.dag.order().iter().filter(|&&variable| columns[variable][row].is_nan())
        {
            let children =
                if values[variable].is_nan() { &[][..] } else { &self.children[variable] };
            let bin = random.pick(&self.chances(variable, children, &values));
            values[variable] = self.binnings[variable].value(bin, 0.5);
            filled[variable][row] = values[variable];
        }
    }

    fn count(&self, columns: &[&[f64]]) -> Vec<Vec<f64>> {
        map_range(self.dag.len(), |variable| {
            let members = self.dag.family(variable).into_iter();
            let (edges, family): (Vec<_>, Vec<_>) =
                members.map(|at| (&self.binnings[at].edges[..], columns[at])).unzip();
            self.layouts[variable].count(&edges, &family)
        })
    }

    /// The probabilities of `variable`'s bins given its parents' `values`.
    pub(crate) fn row(&self, variable: usize, values: &[f64]) -> &[f64] {
        self.row_for(variable, |parent| self.binnings[parent].bin(values[parent]))
    }

    fn row_for(&self, variable: usize, bin_of: impl Fn(usize) -> usize) -> &[f64] {
        let layout = &self.layouts[variable];
        &self.tables[variable]
            [layout.row_start(self.dag.parents(variable).iter().copied().map(bin_of))..]
            [..layout.bins]
    }

    pub(crate) fn ln_probability(&self, variable: usize, values: &[f64]) -> f64 {
        ln(self.row(variable, values)[self.binnings[variable].bin(values[variable])])
    }

    /// The probabilities of `variable`'s bins given its parents and the families of `children`.
    pub(crate) fn chances(&self, variable: usize, children: &[usize], values: &[f64]) -> Vec<f64> {
        let mut chances = self.row(variable, values).to_vec();
        if children.is_empty() {
            return chances;
        }
        for (bin, chance) in chances.iter_mut().enumerate() {
            let bin_of = |member: usize| {
                if member == variable { bin } else { self.binnings[member].bin(values[member]) }
            };
            *chance = ln(*chance)
                + children
                    .iter()
                    .map(|&child| ln(self.row_for(child, bin_of)[bin_of(child)]))
                    .sum::<f64>();
        }
        normalise_ln(&mut chances);
        chances
    }

    /// The value at the same rank given the parents' values `after` as `variable` had given those
    /// `before`.
    pub(crate) fn follow(&self, variable: usize, before: &[f64], after: &[f64]) -> f64 {
        let (old, new, value) =
            (self.row(variable, before), self.row(variable, after), before[variable]);
        if std::ptr::eq(old, new) {
            return value;
        }
        let binning = &self.binnings[variable];
        let bin = binning.bin(value);
        let (bin, fraction) =
            locate(new, old[..bin].iter().sum::<f64>() + old[bin] * binning.fraction(bin, value));
        binning.value(bin, fraction)
    }

    /// The same distribution with a row for every combination of parents.
    pub(crate) fn expand(&self) -> Result<DiscreteNetwork> {
        let bins = |variable: usize| self.binnings[variable].len();
        let entries = |variable| {
            self.dag.family(variable).into_iter().map(|member| bins(member) as f64).product::<f64>()
        };
        let what = || "tables over all parents".to_owned();
        check_memory(
            (0..self.dag.len()).map(entries).sum(),
            MEMORY_LIMIT,
            "query the KERT-BN, which samples",
            what,
        )?;
        let node = |(variable, name): (usize, &String)| {
            let (mut table, mut parent_bins) = (Vec::new(), vec![0; self.dag.len()]);
            for mut row in 0..entries(variable) as usize / bins(variable) {
                for &parent in self.dag.parents(variable).iter().rev() {
                    (row, parent_bins[parent]) = (row / bins(parent), row % bins(parent));
                }
                table.extend(self.row_for(variable, |parent| parent_bins[parent]));
            }
            let states = self.binnings[variable].variable(name)?;
            Ok(DiscreteNode::new(name, states.states(), table)
                .given(self.dag.parent_names(variable)))
        };
        DiscreteNetwork::new(
            self.dag.names().iter().enumerate().map(node).collect::<Result<Vec<_>>>()?,
        )
    }
}
