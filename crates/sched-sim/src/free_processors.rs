use std::collections::BTreeMap;
use std::ops::Range;

/// The idle processors, as ranges that do not touch: from the first to just past the last.
#[derive(Debug)]
pub(crate) struct FreeProcessors(BTreeMap<u32, u32>);

impl FreeProcessors {
    pub(crate) fn new(procs: Range<u32>) -> Self {
        Self(BTreeMap::from([(procs.start, procs.end)]))
    }

    /// Takes the `count` lowest.
    pub(crate) fn take(&mut self, mut count: u32) -> Vec<Range<u32>> {
        let mut taken = Vec::new();
        while count > 0
            && let Some((first, past)) = self.0.pop_first()
        {
            let cut = first + count.min(past - first);
            if cut < past {
                self.0.insert(cut, past);
            }
            count -= cut - first;
            taken.push(first..cut);
        }
        taken
    }

    pub(crate) fn release(&mut self, range: Range<u32>) {
        let past = self.0.remove(&range.end).unwrap_or(range.end);
        match self.0.range_mut(..range.start).next_back() {
            Some((_, before)) if *before == range.start => *before = past,
            _ => drop(self.0.insert(range.start, past)),
        }
    }
}
