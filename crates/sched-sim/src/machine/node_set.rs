use std::ops::Range;

/// Some of a machine's nodes, a bit each.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct NodeSet(Vec<u64>);

/// Some of the 64 nodes that share one word of a [`NodeSet`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub(crate) index: u32,
    pub(crate) bits: u64,
}

/// By hand, so that `clone_from` keeps its buffer.
impl Clone for NodeSet {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    #[inline]
    fn clone_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }
}

#[inline]
pub(crate) fn words(nodes: Range<u32>) -> impl Iterator<Item = Word> {
    let Range { start, end } = nodes;
    (start / 64..end.div_ceil(64)).map(move |index| {
        let from = u64::MAX << start.saturating_sub(index * 64);
        let until = u64::MAX >> (index * 64 + 64).saturating_sub(end);
        Word { index, bits: from & until }
    })
}

impl Word {
    #[inline]
    pub(crate) fn of(node: u32) -> Self {
        Self { index: node / 64, bits: 1 << (node % 64) }
    }

    #[inline]
    pub(crate) fn len(self) -> u32 {
        self.bits.count_ones()
    }

    /// Those that are in `set`.
    #[inline]
    pub(crate) fn and(self, set: &NodeSet) -> Self {
        Self { bits: self.bits & set.word(self.index), ..self }
    }

    #[inline]
    pub(crate) fn keeping(self, is_kept: impl Fn(u32) -> bool) -> Self {
        let bits = self.iter().fold(0, |bits, node| bits | u64::from(is_kept(node)) << (node % 64));
        Self { bits, ..self }
    }

    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = u32> {
        let mut rest = self.bits;
        std::iter::from_fn(move || {
            let node = (rest != 0).then(|| self.index * 64 + rest.trailing_zeros())?;
            rest &= rest - 1;
            Some(node)
        })
    }
}

impl NodeSet {
    pub(crate) fn none(nodes: usize) -> Self {
        Self(vec![0; nodes.div_ceil(64)])
    }

    pub(crate) fn all(nodes: usize) -> Self {
        let mut set = Self::none(nodes);
        set.insert(words(0..nodes as u32));
        set
    }

    #[inline]
    pub(crate) fn word(&self, index: u32) -> u64 {
        self.0[index as usize]
    }

    #[inline]
    pub(crate) fn bits(&self) -> &[u64] {
        &self.0
    }

    #[inline]
    pub(crate) fn bits_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }

    /// The words from its first node to its last. A partition mostly has only a few of a machine's.
    #[inline]
    pub(crate) fn span(&self) -> Range<usize> {
        let past = self.0.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        self.0[..past].iter().take_while(|&&word| word == 0).count()..past
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = Word> + Clone + '_ {
        (0..).zip(&self.0).map(|(index, &bits)| Word { index, bits })
    }

    #[inline]
    pub(crate) fn contains(&self, node: u32) -> bool {
        self.0[node as usize / 64] >> (node % 64) & 1 == 1
    }

    #[inline]
    pub(crate) fn insert(&mut self, nodes: impl IntoIterator<Item = Word>) {
        nodes.into_iter().for_each(|word| self.0[word.index as usize] |= word.bits);
    }

    #[inline]
    pub(crate) fn remove(&mut self, nodes: impl IntoIterator<Item = Word>) {
        nodes.into_iter().for_each(|word| self.0[word.index as usize] &= !word.bits);
    }

    #[inline]
    pub(crate) fn set(&mut self, node: u32, is_in: bool) {
        let word = &mut self.0[node as usize / 64];
        *word = *word & !(1 << (node % 64)) | u64::from(is_in) << (node % 64);
    }

    #[inline]
    pub(crate) fn subtract(&mut self, bits: &[u64]) {
        self.0.iter_mut().zip(bits).for_each(|(own, other)| *own &= !other);
    }

    pub(crate) fn intersect(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own &= other);
    }

    /// The nodes that are in both.
    pub(crate) fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.intersect(other);
        both
    }

    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(own, other)| own & other != 0)
    }

    /// Whether it has `count` nodes or more.
    #[inline]
    pub(crate) fn has(&self, mut count: u32) -> bool {
        self.0.iter().filter(|&&word| word != 0).any(|word| {
            count = count.saturating_sub(word.count_ones());
            count == 0
        })
    }

    pub(crate) fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.words().flat_map(Word::iter)
    }
}
