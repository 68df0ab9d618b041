/// The part of a row of features that is yet to be written.
pub(crate) struct RowWriter<'a>(&'a mut [f32]);

impl<'a> RowWriter<'a> {
    pub(crate) fn new(row: &'a mut [f32]) -> Self {
        Self(row)
    }

    #[inline]
    pub(crate) fn push<const N: usize>(&mut self, values: [f32; N]) {
        let slots = self.0.split_off_mut(..N).expect("a row has room for every feature");
        slots.copy_from_slice(&values);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.is_empty()
    }

    /// A row as it is kept: without the missing values at its end, where the rare features are.
    pub(crate) fn trimmed(row: &[f32]) -> Box<[f32]> {
        row[..row.iter().rposition(|value| !value.is_nan()).map_or(0, |last| last + 1)].into()
    }
}
