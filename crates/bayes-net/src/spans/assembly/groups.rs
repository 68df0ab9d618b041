/// Positions grouped by a key, in their original order within each group.
#[derive(Debug)]
pub(in crate::spans) struct Groups {
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl Groups {
    /// A position whose key is not below `count` is in no group.
    pub(in crate::spans) fn new(count: usize, keys: impl Iterator<Item = u32> + Clone) -> Self {
        let grouped = keys.zip(0..).filter(|&(key, _)| (key as usize) < count);
        let mut starts = vec![0; count + 2];
        grouped.clone().for_each(|(key, _)| starts[key as usize + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut members = vec![0; starts[count + 1] as usize];
        for (key, position) in grouped {
            let next = &mut starts[key as usize + 1];
            members[*next as usize] = position;
            *next += 1;
        }
        Self { starts, members }
    }

    pub(in crate::spans) fn of(&self, key: u32) -> &[u32] {
        &self.members[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}
