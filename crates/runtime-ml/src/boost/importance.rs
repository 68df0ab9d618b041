use super::categories::STATISTICS;
use super::model::BoostedTrees;

/// How much a model's trees use one column.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ColumnImportance {
    /// Its name. One that has none is called by its place, such as `numbers[0]` or `categories[2]`.
    pub column: String,
    /// What its splits gained on the rows that chose them: under squared error, the fall in the sum
    /// of squares that a whole step would give. It is 0 in a model that was saved without gains.
    pub gain: f64,
    /// How many levels of the trees test it.
    pub splits: usize,
}

impl BoostedTrees {
    /// The importance of every column, by falling gain and then by falling splits.
    ///
    /// A split on a combination of categories counts for each of them, and they share its gain.
    pub fn importance(&self) -> Vec<ColumnImportance> {
        let mut all = Vec::new();
        for (kind, names) in
            [("numbers", &self.columns.numbers), ("categories", &self.columns.categories)]
        {
            for (place, name) in names.iter().enumerate() {
                let column = name.clone().unwrap_or_else(|| format!("{kind}[{place}]"));
                all.push(ColumnImportance { column, gain: 0.0, splits: 0 });
            }
        }
        let (numbers, categories) = all.split_at_mut(self.columns.numbers.len());
        for tree in &self.trees {
            for (level, split) in tree.splits.iter().enumerate() {
                let (kind, places) = match split.column.checked_sub(numbers.len()) {
                    None => (&mut *numbers, &[split.column][..]),
                    Some(statistic) => (
                        &mut *categories,
                        &self.encoder.groupings[statistic / STATISTICS].columns[..],
                    ),
                };
                for &place in places {
                    kind[place].gain += tree.gains.get(level).unwrap_or(&0.0) / places.len() as f64;
                    kind[place].splits += 1;
                }
            }
        }
        all.sort_by(|a, b| b.gain.total_cmp(&a.gain).then(b.splits.cmp(&a.splits)));
        all
    }
}
