//! Sums over the product of a few tables, without ever forming it.
//!
//! The variables are walked depth first. A table is multiplied in as soon as all of its variables
//! have states, so a zero in it skips everything below. Large networks are mostly such zeros.

/// The most tables in a product. So few, each with a sum near 1, do not underflow together.
pub(super) const MAX_TABLES: usize = 16;
/// The last variables are worked through in one flat loop, of about this many entries.
const BLOCK: std::ops::RangeInclusive<usize> = 4..=256;

/// A place in each table.
type Offsets = [usize; MAX_TABLES];

/// Some tables, and the variables of each. The last variable changes fastest.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub(super) scopes: &'a [Vec<usize>],
    pub(super) tables: &'a [Vec<f64>],
    pub(super) sizes: &'a [usize],
}

/// One variable of the walk.
struct Level {
    states: usize,
    strides: Offsets,
    /// The tables whose last variable it is.
    completed: Vec<usize>,
}

struct Walk<'a> {
    tables: &'a [Vec<f64>],
    /// Empty for a table whose sums are not wanted.
    sums: Vec<Vec<f64>>,
    /// Each table that has a variable of the block, and its offset for each of the block's entries.
    in_block: Vec<(usize, Vec<usize>)>,
    block: Vec<f64>,
}

impl Product<'_> {
    /// For each table that is `wanted`, the product summed over the variables that the table lacks.
    /// The others are empty.
    pub(super) fn sums(self, wanted: impl Fn(usize) -> bool) -> Vec<Vec<f64>> {
        let (order, last_stage) = self.order();
        let mut levels: Vec<Level> = order.iter().map(|&variable| self.level(variable)).collect();
        for (table, scope) in self.scopes.iter().enumerate() {
            let last = order.iter().rposition(|variable| scope.contains(variable));
            levels[last.expect("a table has a variable")].completed.push(table);
        }
        // The block stays within the last stage if it can, so that the earlier tables still prune.
        let (mut outer, mut entries) = (levels.len(), 1);
        while let Some(level) = levels[..outer].last()
            && (entries < *BLOCK.start()
                || (outer > last_stage && entries * level.states <= *BLOCK.end()))
        {
            (outer, entries) = (outer - 1, entries * level.states);
        }
        let (outer, inner) = levels.split_at(outer);
        let in_block = inner.iter().flat_map(|level| &level.completed);
        let room = |(index, table): (usize, &Vec<f64>)| {
            vec![0.0; if wanted(index) { table.len() } else { 0 }]
        };
        let mut walk = Walk {
            tables: self.tables,
            sums: self.tables.iter().enumerate().map(room).collect(),
            in_block: in_block.map(|&table| (table, offsets_of(inner, table))).collect(),
            block: vec![0.0; entries],
        };
        walk.descend(outer, [0; MAX_TABLES], 1.0);
        walk.sums
    }

    /// The variables in stages, and where the last stage begins. A stage adds those of the table
    /// that should leave the fewest paths to follow.
    fn order(self) -> (Vec<usize>, usize) {
        let density = |table: &Vec<f64>| {
            table.iter().filter(|&&entry| entry > 0.0).count() as f64 / table.len() as f64
        };
        let densities: Vec<f64> = self.tables.iter().map(density).collect();
        let (mut order, mut last_stage) = (Vec::new(), 0);
        loop {
            let stages = self.scopes.iter().zip(&densities).filter_map(|(scope, density)| {
                let new: Vec<usize> =
                    scope.iter().copied().filter(|variable| !order.contains(variable)).collect();
                let entries: f64 =
                    new.iter().map(|&variable| self.sizes[variable] as f64).product();
                // What it prunes for each doubling of the paths. Of full tables, the smallest is first.
                let cost = (libm::log(*density) / libm::log(entries), entries);
                (!new.is_empty()).then_some((cost, new))
            });
            let best =
                stages.min_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let Some((_, new)) = best else { return (order, last_stage) };
            last_stage = order.len();
            order.extend(new);
        }
    }

    fn level(self, variable: usize) -> Level {
        let mut strides = [0; MAX_TABLES];
        for (stride, scope) in strides.iter_mut().zip(self.scopes) {
            if let Some(at) = scope.iter().position(|&member| member == variable) {
                *stride = scope[at + 1..].iter().map(|&faster| self.sizes[faster]).product();
            }
        }
        Level { states: self.sizes[variable], strides, completed: Vec::new() }
    }
}

/// The offset in `table` of each combination of the states of `levels`.
fn offsets_of(levels: &[Level], table: usize) -> Vec<usize> {
    levels.iter().fold(vec![0], |offsets, level| {
        let steps = (0..level.states).map(|state| state * level.strides[table]);
        offsets.iter().flat_map(|offset| steps.clone().map(move |step| offset + step)).collect()
    })
}

impl Walk<'_> {
    /// The sum of all the entries below a path, along which the tables so far multiply to `weight`.
    fn descend(&mut self, levels: &[Level], mut offsets: Offsets, weight: f64) -> f64 {
        let Some((level, below)) = levels.split_first() else {
            return self.sum_block(&offsets, weight);
        };
        let mut total = 0.0;
        for _ in 0..level.states {
            let entries = level.completed.iter().map(|&table| self.tables[table][offsets[table]]);
            let weight = weight * entries.product::<f64>();
            if weight > 0.0 {
                let sum = self.descend(below, offsets, weight);
                for &table in &level.completed {
                    if let Some(slot) = self.sums[table].get_mut(offsets[table]) {
                        *slot += sum;
                    }
                }
                total += sum;
            }
            let used = offsets[..self.tables.len()].iter_mut();
            used.zip(&level.strides).for_each(|(offset, stride)| *offset += stride);
        }
        total
    }

    fn sum_block(&mut self, starts: &Offsets, weight: f64) -> f64 {
        self.block.fill(weight);
        for (table, offsets) in &self.in_block {
            let table = &self.tables[*table][starts[*table]..];
            self.block.iter_mut().zip(offsets).for_each(|(entry, &at)| *entry *= table[at]);
        }
        let total: f64 = self.block.iter().sum();
        for (table, offsets) in &self.in_block {
            if total > 0.0 && !self.sums[*table].is_empty() {
                let sums = &mut self.sums[*table][starts[*table]..];
                self.block.iter().zip(offsets).for_each(|(entry, &at)| sums[at] += entry);
            }
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::super::projection::Projection;
    use super::*;
    use crate::random::Random;

    #[test]
    fn the_sums_are_those_of_the_whole_table() {
        let (sizes, whole) = ([2, 3, 5, 2, 7, 4], [0, 1, 2, 3, 4, 5]);
        for seed in 0..200 {
            let random = &mut Random::new(seed, 0);
            let mut scopes = vec![vec![4, 0, 2], vec![1, 5, 3]];
            for _ in 0..seed % 5 {
                scopes.push(whole.into_iter().rev().filter(|_| random.uniform() < 0.5).collect());
            }
            scopes.retain(|scope| !scope.is_empty());
            let table = |scope: &Vec<usize>| {
                let (zeros, entries) =
                    (random.uniform(), scope.iter().map(|&v| sizes[v]).product());
                (0..entries).map(|_| (random.uniform() - zeros * zeros).max(0.0)).collect()
            };
            let tables: Vec<Vec<f64>> = scopes.iter().map(table).collect();

            let project = |scope: &Vec<usize>| Projection::new(&whole, scope, &sizes);
            let mut formed = vec![1.0; sizes.iter().product()];
            scopes
                .iter()
                .zip(&tables)
                .for_each(|(s, table)| project(s).multiply(&mut formed, table));
            let sums =
                Product { scopes: &scopes, tables: &tables, sizes: &sizes }.sums(|at| at != 1);
            assert!(sums[1].is_empty());
            for (scope, sums) in scopes.iter().zip(&sums).filter(|(_, sums)| !sums.is_empty()) {
                for (found, expected) in sums.iter().zip(project(scope).sum(&formed)) {
                    assert!((found - expected).abs() <= 1e-12 * expected, "{seed}");
                }
            }
        }
    }
}
